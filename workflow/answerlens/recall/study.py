"""What the study declares, besides the words in study.yaml."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from answerlens.config.inputs import require_one_file
from answerlens.framework.study import Study
from answerlens.io.shipped import SAMPLE_FACTS
from answerlens.recall.settings import ANSWER_TOKENS, RecallSettings, template_files

if TYPE_CHECKING:
    import pandas as pd

NO_PAIRS = (
    "{model} has no pairs, as {why}. Tables 1 and 2, Figures 2 to 8, the ROC curves, Table 3's "
    "balanced rows and the claims on them need pairs. Table 3's rows on all queries, the detector "
    "and Figure 9 with its claim do not."
)


class Recall(Study[RecallSettings]):
    summary = "The second study."
    keys = RecallSettings
    sample = SAMPLE_FACTS
    comparable = True
    methods = {
        "build_queries": 3,
        "grade_answers": 3,
        "detect_in_known": 3,
        "detect_in_direct": 3,
        "detect_in_all": 3,
        "summarize_curves": 4,
        "summarize_modules": 2,
        "contrast_tokens": 3,
        "measure_popularity": 2,
        "sort_errors": 4,
    }
    checked_rules = ("measure_popularity",)
    grades = True
    texts = "queries.tsv"
    measured = curves = "{model}/curves.h5"
    detector = "{model}/detector"
    calibrated_on = "prompts like its run's, which stop just before a fact"
    decoders = "{model}/repair/decoders.json"
    other_results = ("{model}/detector/about.json",)

    def file_keys(self) -> dict[str, Callable[[], object]]:
        keys = super().file_keys() | {"templates": partial(template_files, self.own.templates)}
        for key in ("source", "error_labels"):
            if (name := getattr(self.own.popularity, key)) not in (None, "proxy", "wikipedia"):
                keys[f"popularity.{key}"] = partial(require_one_file, name)
        return keys

    def models_in(self, name: str) -> list[str]:
        if self.declared.parts.get(name) == "repair" and not self.own.repair:
            return []
        return [m for m in self.models if name != "lens_kl" or self.settings.models[m].tuned_lens]

    @staticmethod
    def caveats(tables: Mapping[str, pd.DataFrame]) -> list[str]:
        why = {True: "each fact has one prompt", False: "no fact has a correct and a wrong query"}
        return [
            NO_PAIRS.format(model=row.model, why=why[row.facts == row.queries])
            for row in tables["known_facts"].query("relation == 'all' and known == 0").itertuples()
        ]

    def answer_tokens(self, model: str) -> int:
        in_chat = self.name in self.settings.models[model].chat_template
        return self.own.answer_tokens or (32 if in_chat else ANSWER_TOKENS)


STUDY = Recall
