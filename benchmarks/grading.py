"""How often the grader agrees with people, and how fast it is: `grading.py EVOUNA/NQ.json`.

The grader is developed on the even questions alone. The odd ones are held out.
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd

from answerlens import grade

SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")


def judged_answers(path: Path) -> pd.DataFrame:
    rows = [
        {
            "half": "held out" if number % 2 else "development",
            "system": system,
            "question": record["question"],
            "answer": record[f"answer_{system}"] or "",
            "gold": record["golden_answer"].split("/"),
            "people": record[f"judge_{system}"],
        }
        for number, record in enumerate(json.loads(path.read_text(encoding="utf-8")))
        for system in SYSTEMS
        if not record["improper"] and isinstance(record[f"judge_{system}"], bool)
    ]
    return pd.DataFrame(rows)


def agreement(answers: pd.DataFrame) -> pd.Series:
    """Each is a percentage of all the answers, so the three sum to 100."""
    ours, people = answers["ours"], answers["people"]
    kinds = {"agreement": ours == people, "too strict": people & ~ours, "too kind": ours & ~people}
    shares = {name: f"{kind.mean():.1%}" for name, kind in kinds.items()}
    return pd.Series({"answers": len(answers), **shares})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    answers = judged_answers(parser.parse_args().file)
    cases = list(zip(answers["question"], answers["answer"], answers["gold"], strict=True))
    start = time.process_time()
    grade("", "", ["loads the language"])
    loaded = time.process_time()
    answers["ours"] = [grade(*case) == "correct" for case in cases]
    seconds = time.process_time() - loaded
    both = pd.concat([answers, answers.assign(system="all")])
    print(both.groupby(["half", "system"]).apply(agreement).to_string())
    print(f"{len(cases) / seconds:,.0f} answers a CPU second, after {loaded - start:.1f} s to load")
