"""The names of every table and figure. The Snakefile reads them, so this imports nothing heavy."""

from answerlens.config.settings import Settings
from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT

FORMATS = ("png", "pdf", "svg")
CAPTIONS = read_yaml(ROOT / "workflow/report/captions.yaml")

# Of each model. The function of the same name in the study's `figures` module draws it.
FIGURES = {
    "subspaces": (
        *("fig3_to_false_group", "fig4_to_true_group", "fig5_averages", "fig6_distributions"),
        *("fig7_largest_group_dif", "fig8_group_dif_layers", "separation_by_layer"),
    ),
    "recall": (
        *("fig2_never_surfaces", "fig3_suppressed", "fig4_ranks", "fig5_mean_curves"),
        *("fig5_mean_curves_direct", "fig6_modules", "fig7_ablation", "fig8_mixing"),
        *("fig9_popularity", "detector_roc", "detector_calibration"),
    ),
}
# Of all models together, each with the folder and name of the part that one model gives.
COMPARISONS = {
    "subspaces": {"separation": "figures/{model}/separation_by_layer"},
    "recall": {"mean_curves": "{model}/tables/mean_curves"},
}
# With rows for each model.
TABLES = {
    "subspaces": (
        *("table5_similarity", "table6_tests", "table7_group_dif", "appendix_e_layers"),
        *("controls", "controls_by_layer", "peaks"),
    ),
    "recall": (
        *("known_facts", "table1_error_kinds", "table2_ranks", "table3_detection"),
        *("detector_in_use", "contrasts", "popularity_correlation"),
    ),
}
# Written as LaTeX too.
LATEX = {
    "subspaces": ("table5_similarity", "table6_tests", "controls"),
    "recall": ("table2_ranks", "table3_detection"),
}


def tables_of(settings: Settings, study: str) -> list[str]:
    """The names in the study's `tables` folder."""
    models = settings.models_of(study)
    if not models:
        return []
    tables = [*TABLES[study], "selection", "left_out"]
    if study == "subspaces" and settings.subspaces:
        return [*tables, "table1_data"] + ["table3_augmented_data"] * bool(
            settings.subspaces.augment
        )
    return tables + ["lens_kl"] * any(settings.models[model].tuned_lens for model in models)


def results_of(settings: Settings, study: str) -> list[str]:
    """What a whole study makes, as paths inside the run's folder."""
    models = settings.models_of(study)
    own = "similarity.tsv" if study == "subspaces" else "detector/about.json"
    paths = [
        *(f"tables/{name}.tsv" for name in tables_of(settings, study)),
        *(f"figures/{model}/{name}.png" for model in models for name in FIGURES[study]),
        *(f"figures/compare/{name}.png" for name in COMPARISONS[study]),
        *(f"{model}/{own}" for model in models),
    ]
    return ["settings.json", *(f"{study}/{path}" for path in paths)] if models else []
