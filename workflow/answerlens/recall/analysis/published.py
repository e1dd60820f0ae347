"""The paper's own numbers, in the shape of a run's tables, so that the same tests read them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from answerlens.framework.evidence import Evidence
from answerlens.io.files import read_yaml
from answerlens.recall.analysis.association import cramers_v

PAPER = read_yaml(Path(__file__).parents[1] / "published.yaml")


def _evidence(source: str) -> Evidence:
    svm = {"protocol": "paper", "queries": "known", "detector": "svm"}
    accuracies = PAPER["table3"][source]
    lead = accuracies["both"] - max(accuracies["logit"], accuracies["tuned"])
    tables = {
        "table3_detection": [
            {
                **svm,
                "features": name,
                "accuracy": value,
                "over_svm": lead if name == "both" else None,
            }
            for name, value in accuracies.items()
        ]
    }
    if source == next(iter(PAPER["table3"])):  # the main model
        shares, counts = PAPER["table2"]["top1"], pd.DataFrame(PAPER["table1"])
        tables["table2_ranks"] = [
            {"queries": "paper", "kind": kind, "top1": share, "top1_ratio": share / shares["suc"]}
            for kind, share in shares.items()
        ]
        association = cramers_v(np.array([counts])).named("cramers_v")
        tables["table1_error_kinds"] = [{**association, "p": chi2_contingency(counts).pvalue}]
    return Evidence.of_rows(tables)


EVIDENCE = {source: _evidence(source) for source in PAPER["table3"]}
