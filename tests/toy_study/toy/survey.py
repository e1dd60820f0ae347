import pandas as pd

from answerlens.framework.survey import Preview, Survey


def read_words(paths, shortest):
    return [word for path in paths for word in path.read_text().split() if len(word) >= shortest]


class WordSurvey(Survey):
    def preview(self, prompts):
        words = read_words(self.files, self.study.own.shortest)
        counts = pd.DataFrame({"rule": ["long enough"], "words": [len(words)]})
        return Preview(counts, words[:prompts], ["a word"] * prompts, [])


SURVEY = WordSurvey
