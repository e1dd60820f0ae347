"""The paper's own numbers, in the shape of a run's tables, so that the same tests read them."""

from collections import defaultdict
from pathlib import Path

from answerlens.framework.evidence import Evidence
from answerlens.io.files import read_yaml

PAPER = read_yaml(Path(__file__).parents[1] / "published.yaml")
LAYERS, GROUP_SIZE = 32, 5


def _evidence(source: str) -> Evidence:
    tables = defaultdict(list)
    means, questions = PAPER["table5"][source], PAPER["table3"]["questions"]
    for group in ("true", "false"):
        key, about = f"{group}_answers", {"group": group, "variant": "paper", "layers": LAYERS}
        gap = means[f"{group}_own"] - means["cross"]
        tables["table6_tests"].append({**about, "gap": gap, "p": PAPER["table6"][source][key]})
        mode, count = PAPER["table7"][source][key]
        tables["table7_group_dif"].append({**about, "mode": mode, "count": count, "of": questions})
        mode, count = PAPER["appendix_e"][source][key]["min_abs"]
        lowest = {"criterion": "min_abs", "mode": mode, "count": count}
        tables["appendix_e_layers"].append({**about, **lowest, "of": GROUP_SIZE * questions})
    return Evidence.of_rows(tables)


EVIDENCE = {source: _evidence(source) for source in PAPER["table5"]}
