# A benchmark from public corpora. docs/public-data.md says where to get the files.
name: public
version: 1.0.0
license: other
card: card.md
seed: 1

sources:
  - name: wildchat
    path: ${REWARDSMITH_DATA}/prompts/wildchat_1k.jsonl
    field: original_prompt
    license: ODC-By-1.0
    credit: WildChat users, collected by Ai2; this selection is NoveltyBench's (MIT)
  - name: oasst1
    path: ${REWARDSMITH_DATA}/prompts/oasst1_en_validation_messages.jsonl
    license: Apache-2.0
    credit: OpenAssistant volunteers
  - name: oasst_trees
    path: ${REWARDSMITH_DATA}/prompts/oasst_en_100_tree.jsonl
    license: Apache-2.0
    credit: OpenAssistant volunteers
  - name: oasst_lottery
    path: ${REWARDSMITH_DATA}/prompts/oasst_prompt_lottery_en_250_text.jsonl
    license: Apache-2.0
    credit: OpenAssistant volunteers
  - name: hellobench
    path: ${REWARDSMITH_DATA}/longform/hellobench_chat/claude35.jsonl
    license: MIT
    credit: WildChat users, selected by HelloBench
  - &expertqa
    name: expertqa
    path: ${REWARDSMITH_DATA}/longform/expertqa_rag_test.jsonl
    passages_field: answers.*.claims.*.evidence
    license: MIT
    credit: ExpertQA; its experts asked the questions, and judged each claim's support

curation:
  # No window could make these prompts fresh. This one runs on OpenAssistant's real dates.
  after: 2023-02-05
  undated: keep

evals:
  - ${REWARDSMITH_DATA}/evals

generators:
  - model: hf:HuggingFaceTB/SmolLM2-135M-Instruct
    system: You are a helpful assistant. Answer briefly.
    temperature: 0.7
    top_p: 0.9
    max_tokens: 96

completions:
  - name: oasst_answers
    path: ${REWARDSMITH_DATA}/completions/oasst_250
    response_field: results.0.outputs
    license: Apache-2.0
    credit: OpenAssistant's model evaluation; answers from five models
  - name: hellobench_answers
    path: ${REWARDSMITH_DATA}/longform/hellobench_chat
    score_field: checklist_wise_evaluation.*.evaluation_score
    license: MIT
    credit: HelloBench; answers from five models, with a model's checklist scores
  - <<: *expertqa
    response_field: answers.*.answer_string
    model_field: answers
    # N/A marks a sentence that needs no source.
    label_field: answers.*.claims.*.support
    right_values: [Complete, N/A]

subsets:
  Precise IF:
    prompts: 160
    sources: [wildchat, oasst1, oasst_trees]
    min_items: 20
    samples: 12
    # So small a model cannot finish a piece of writing within max_tokens.
    domains: [factual, advice]
    constraints:
      - punctuation:no_comma
      - keywords:existence
      - keywords:forbidden_words
      - length_constraints:number_words
  Focus:
    prompts: 250
    min_items: 100
    sources: [oasst_lottery]
    generators: []
    mix_models: false
  Ties:
    prompts: 60
    min_items: 102
  Chat:
    prompts: 147
    min_items: 40
    sources: [hellobench]
    domains: []
    generators: []
    min_words: 200
    margin: 0.05 # HelloBench's scores run from 0 to 1
  RAG:
    prompts: 219
    min_items: 15
    generators: []
    min_words: 0
    edits: true
    rejected: 1

needles:
  haystacks:
    - name: hellobench_chat
      path: ${REWARDSMITH_DATA}/longform/hellobench_chat
      license: MIT
      credit: HelloBench; prompts from WildChat users, answers from five models
    - name: hellobench_writing
      path: ${REWARDSMITH_DATA}/longform/hellobench_writing
      license: MIT
      credit: HelloBench; prompts from the web, answers from two models
    - <<: *expertqa
      response_field: answers.*.answer_string
      model_field: answers
  kinds: [fact, arithmetic, date, unit, safety, calculation, passage, contradiction]
  answers: 40
  min_pairs: 200
