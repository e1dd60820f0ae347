rule measure_words:
    input:
        RUN.studies["toy"].files(),
    output:
        OUT / "toy/{model}/tables/mean_length.tsv",
        OUT / "toy/figures/{model}/word_lengths.tsv",
    params:
        shortest=SETTINGS.toy.shortest,
    script:
        "../answerlens/toy/measure.py"
