# A small benchmark that builds in minutes on a laptop. All of its data is model-written.
name: sample
version: 1.0.0
license: apache-2.0
card: card.md
seed: 1

sources:
  # Rows whose id starts with "leak-" are planted. Try: rewardsmith explain WORK leak-reworded
  - {name: chats, path: prompts.jsonl, license: apache-2.0, credit: model-written}

curation:
  after: 2025-12-31
  languages: [en, es]

evals:
  - word_problems.jsonl
  - trivia.csv

generators:
  - model: hf:HuggingFaceTB/SmolLM2-135M-Instruct
    system: You are a helpful assistant. Answer briefly.
    temperature: 0.7
    top_p: 0.9
    max_tokens: 80

subsets:
  Precise IF:
    prompts: 20
    min_items: 1
    samples: 10
    max_trim: 0 # there are too few items to give any up for balance
    # The ones that so small a model sometimes manages.
    constraints:
      - punctuation:no_comma
      - keywords:existence
      - keywords:forbidden_words

needles:
  haystacks:
    - {path: long_answers.jsonl, model: model-written, license: apache-2.0, credit: model-written}
  lengths: [300, 550]
  positions: 5
  tolerance: 0.05
