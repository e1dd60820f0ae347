from pathlib import Path

import pandas as pd
from answerlens.toy.survey import read_words

from answerlens.planning.jobs import job
from answerlens.analysis.intervals import mean_interval
from answerlens.io.tables import write_results

with job(snakemake.log[0]):
    words = read_words(map(Path, snakemake.input), snakemake.params.shortest)
    lengths = pd.DataFrame({"word": words, "letters": map(len, words)})
    mean = pd.DataFrame([mean_interval(lengths["letters"], words, 0).named("letters")])
    tables = {"word_lengths": lengths, "mean_length": mean}
    write_results(tables, snakemake.output, snakemake.wildcards.model)
