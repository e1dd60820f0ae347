from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results
from answerlens.subspaces.layer_training.plan import plan_trainings
from answerlens.subspaces.measure.cosines import read_cosines
from answerlens.subspaces.settings import LayerTraining

with job(snakemake.log[0]):
    answers, params = read_table(snakemake.input.answers), snakemake.params
    questions = read_cosines(answers, snakemake.input.cosines)
    tables = plan_trainings(answers, questions, LayerTraining(**params.plan), params.seed)
    write_results(tables, snakemake.output, snakemake.wildcards.model)
