# Rewrites that fill each group of answers.


if SUBSPACES.augment:

    rule augment_answers:
        """The file of replies is no output, so that no failure or forced rerun deletes it."""
        input:
            answers=rules.select_questions.output.answers,
            counts=rules.select_questions.output.counts,
            sample=SAMPLE_REPLIES if SUBSPACES.augment.replies == "sample" else [],
        output:
            answers=OUT / "subspaces/questions/augmented.tsv",
            counts=OUT / "subspaces/questions/augmented_counts.tsv",
        log:
            OUT / "logs/augment_answers.log",
        benchmark:
            OUT / "benchmarks/augment_answers.tsv"
        localrule: True
        conda:
            "../../envs/tables.yaml"
        resources:
            key_variable=SUBSPACES.augment.key_variable or "",
            concurrency=SUBSPACES.augment.concurrency,
        params:
            method=1,
            rewriter=SUBSPACES.augment.model_dump(include={"model", "prompt", "options", "replies"}),
            group_size=SUBSPACES.augment.group_size,
            length_difference=SUBSPACES.selection.length_difference,
        script:
            "../scripts/augment_answers.py"
