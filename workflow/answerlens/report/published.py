"""The papers' own numbers, in the shape of a run's tables, so that the same tests read them."""

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES
from answerlens.recall.analysis.association import cramers_v
from answerlens.report.evidence import Evidence

PUBLISHED = read_yaml(RESOURCES / "published.yaml")
# Each paper's main model comes first.
SOURCES = {
    "subspaces": list(PUBLISHED["subspaces"]["table5"]),
    "recall": list(PUBLISHED["recall"]["table3"]),
}
DATA = {"subspaces": "muserc", "recall": "counterfact"}
LAYERS, GROUP_SIZE = 32, 5


def published_evidence(study: str, source: str) -> Evidence:
    rows = (_subspaces if study == "subspaces" else _recall)(PUBLISHED[study], source)
    return Evidence({name: pd.DataFrame(table) for name, table in rows.items()})


def _subspaces(paper: dict, source: str) -> dict[str, list[dict]]:
    tables: dict[str, list[dict]] = {
        "table6_tests": [],
        "table7_group_dif": [],
        "appendix_e_layers": [],
    }
    means, questions = paper["table5"][source], paper["table3"]["questions"]
    for group in ("true", "false"):
        key, about = f"{group}_answers", {"group": group, "variant": "paper", "layers": LAYERS}
        gap = means[f"{group}_own"] - means["cross"]
        tables["table6_tests"].append({**about, "gap": gap, "p": paper["table6"][source][key]})
        mode, count = paper["table7"][source][key]
        tables["table7_group_dif"].append({**about, "mode": mode, "count": count, "of": questions})
        mode, count = paper["appendix_e"][source][key]["min_abs"]
        lowest = {"criterion": "min_abs", "mode": mode, "count": count}
        tables["appendix_e_layers"].append({**about, **lowest, "of": GROUP_SIZE * questions})
    return tables


def _recall(paper: dict, source: str) -> dict[str, list[dict]]:
    svm = {"protocol": "paper", "queries": "known", "detector": "svm"}
    accuracies = paper["table3"][source]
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
    if source == SOURCES["recall"][0]:
        shares, counts = paper["table2"]["top1"], pd.DataFrame(paper["table1"])
        tables["table2_ranks"] = [
            {"queries": "paper", "kind": kind, "top1": share, "top1_ratio": share / shares["suc"]}
            for kind, share in shares.items()
        ]
        association = cramers_v(np.array([counts])).named("cramers_v")
        tables["table1_error_kinds"] = [{**association, "p": chi2_contingency(counts).pvalue}]
    return tables
