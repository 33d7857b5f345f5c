# The study's benchmark: best-of-4 items, balanced and gated as any build's are.
name: gym
version: 1.0.0
license: apache-2.0
dev_share: 0

sources:
  - name: reasoning_gym
    path: ${STUDY_DATA}/labelled.jsonl
    label_field: correct
    license: Apache-2.0
    credit: Reasoning Gym; generated puzzles and seven models' answers, which each task's verifier scored

# Every puzzle of a task is the same template, and many hold little English.
curation: {max_per_template: null, near_duplicate: null, languages: [], min_characters: 1}

evals:
  - ${REWARDSMITH_DATA}/evals
decontamination: {mode: lexical}

subsets:
  Reasoning: {prompts: 1000, sources: [reasoning_gym], domains: [], min_words: 0, rejected: 3, max_trim: 0.7}
