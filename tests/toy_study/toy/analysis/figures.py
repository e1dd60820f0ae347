from answerlens.analysis import style


def word_lengths(figure, table):
    axes = style.panels(figure, 1, 1, 2, "Word", "Letters")[0, 0]
    axes.bar(table["word"], table["letters"])
