"""The base of each study's `study.py`. The Snakefile imports those, so they load nothing heavy."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from answerlens.config.inputs import data_files
from answerlens.config.settings import Settings, StudySettings
from answerlens.framework.declared import Declared
from answerlens.io.files import TABLE_SUFFIXES
from answerlens.io.shipped import declarations

if TYPE_CHECKING:
    import pandas as pd

    from answerlens.framework.evidence import Evidence
    from answerlens.framework.survey import Survey


class Study[Keys: StudySettings]:
    """The class declares a study, and an instance is that study under a run's settings.

    Paths start at the study's folder in a run. An empty one means that there is no such result.
    """

    name: ClassVar[str]  # that of its package
    declared: ClassVar[Declared]  # its study.yaml
    heading: ClassVar[str]  # its name as people write it

    summary: ClassVar[str]  # for config/README.md
    keys: ClassVar[type[StudySettings]]
    sample: ClassVar[Path]  # what `data: sample` means
    methods: ClassVar[Mapping[str, int]] = {}  # by rule, from 1: raise it when the numbers change
    checked_rules: ClassVar[tuple[str, ...]] = ()  # those that its survey has a `Need` for
    comparable = False  # whether analysis/items.py has `read_items`, for `answerlens compare`
    grades = False  # whether the grader must know the run's language
    texts = ""  # the table that models read, which its survey can forecast
    answers = "{model}/answers.tsv"  # its rows are those of the states
    measured = ""  # an HDF5 file of each model, which records what made it
    curves = ""  # lens curves, for `Run.curves`
    detector = ""  # the folder of a detector, which `detect` in detection/features.py uses
    calibrated_on = ""  # the answers for which that detector gives a probability
    decoders = ""  # the file that `Decoders` in repair/decoding.py loads, for `Run.repair`
    scores_answers = False  # whether that `detect` also takes `answers` and `passages`
    other_results: tuple[str, ...] = ()  # of each model, besides tables and figures

    def __init_subclass__(cls) -> None:
        cls.name = cls.__module__.split(".")[1]
        cls.declared = Declared(**declarations()[cls.name])
        cls.heading = cls.declared.name or cls.name.capitalize()

    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, settings.folder / self.name
        self.own: Keys = getattr(settings, self.name)
        self.models = settings.models_of(self.name)

    @classmethod
    def load(cls, module: str, name: str) -> Any:
        """A name in one of the study's modules, which are too heavy to import with this one."""
        return getattr(import_module(f"answerlens.{cls.name}.{module}"), name)

    @classmethod
    def function(cls, kind: Literal["figures", "claims", "examples"], name: str) -> Any:
        """The function that draws a declared figure, tests a claim, or lists examples."""
        return cls.load(f"{cls.declared.parts.get(name, 'analysis')}.{kind}", name)

    @classmethod
    def published(cls) -> Mapping[str, Evidence]:
        """The paper's numbers by a model's source, the main model first, for the claims' tests."""
        return cls.load("analysis.claims", "PUBLISHED") if cls.declared.paper_data else {}

    def survey(self) -> Survey:
        return self.load("survey", "SURVEY")(self)

    def files(self) -> list[Path]:
        """The files that the study's `data` means. The shipped sample comes last."""
        own = [name for name in self.own.data if name != "sample"]
        found = data_files(self.settings, own, TABLE_SUFFIXES)
        return [*found, self.sample] if "sample" in self.own.data else found

    def file_keys(self) -> dict[str, Callable[[], object]]:
        """For each key that names files, a call that raises InputError if they are not there."""
        return {"data": self.files}

    def models_in(self, name: str) -> list[str]:
        """The models that have something that study.yaml declares. With none, a run skips it."""
        return self.models

    def tables(self) -> dict[str, Path]:
        """The declared tables that this run makes, by name."""
        names = filter(self.models_in, self.declared.tables)
        return {name: self.folder / f"tables/{name}.tsv" for name in names}

    def latex_tables(self) -> dict[str, Path]:
        """Where the main tables are written as LaTeX, by name."""
        main = [name for name in self.tables() if self.declared.tables[name].headline]
        return {name: self.folder / f"tables/{name}.tex" for name in main}

    def figures(self) -> dict[str, list[Path]]:
        """The PNG files of `compare` and of each model. Each has an SVG and a TSV beside it."""
        names = {"compare": list(filter(self.models_in, self.declared.comparisons))}
        for model in self.models:
            names[model] = [name for name in self.declared.figures if model in self.models_in(name)]
        return {
            whose: [self.folder / f"figures/{whose}/{name}.png" for name in own]
            for whose, own in names.items()
        }

    def of_each_model(self, *paths: str) -> list[Path]:
        return [self.folder / p.format(model=model) for p in paths if p for model in self.models]

    def example_files(self) -> dict[tuple[str, str], list[Path]]:
        """The tables that each list of examples is made from, by its name and a model's."""
        return {
            (name, model): [self.folder / file.format(model=model) for file in examples.files]
            for name, examples in self.declared.examples.items()
            for model in self.models_in(name)
        }

    def results(self) -> list[Path]:
        """All that the study's target makes."""
        pictures = [path for paths in self.figures().values() for path in paths]
        figures = [path.with_suffix(suffix) for path in pictures for suffix in (".png", ".svg")]
        others = self.of_each_model(*self.other_results)
        return [self.settings.folder / "settings.json", *self.tables().values(), *figures, *others]

    @staticmethod
    def caveats(tables: Mapping[str, pd.DataFrame]) -> list[str]:
        """What a reader must know of this run before its verdicts."""
        return []

    def answer_tokens(self, model: str) -> int:
        """The most tokens that a model generates, in a study that has `curves` or a `detector`."""
        raise NotImplementedError
