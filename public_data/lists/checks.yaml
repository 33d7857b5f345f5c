# What only tests and benchmarks read.

- repository: lmarena/arena-hard-auto
  commit: 196f6b826783b3da7310e361a805fa36f0be83f3
  licence: Apache-2.0
  files:
    prompts/arena_hard_v2.0_question.jsonl:
      from:
        data/arena-hard-v2.0/question.jsonl: a75cef6623db6b27aec810497b059f0659705d7ff48dcbccc5bd5b130728ac73
    longform/arena_hard_v2.0_o3-mini_long.jsonl:
      convert: common.long_answers
      sha256: 2f5da5684080e502f4562a3a4fc1e443dfee41ebe0c05e59636131913c4b8e6e
      from:
        data/arena-hard-v2.0/model_answer/o3-mini-2025-01-31.jsonl: c23a7c255eead99f7f86ad48aa1d8ccdb5b3334f2097e0e1e09184df87265e03

- repository: arnav-gudibande/koala-test-set
  commit: 2d4396aee3cff495382e9b0ad2521d70b177763b
  licence: Apache-2.0; not for training
  files:
    prompts/koala_test_set.jsonl:
      from:
        koala_test_set.jsonl: c8cda5c53810dc30aad34fabbb828fe3eba0957119e00916650c971905d19886

- repository: yizhongw/self-instruct
  commit: 0b26ccaa415992100fa32df62d41b994cf928e23
  licence: Apache-2.0
  files:
    prompts/self_instruct_seed_tasks.jsonl:
      from:
        data/seed_tasks.jsonl: 7779004fa198fdf27cf70a159363879d8a26c53329e11b436af17b3941875f48
    prompts/self_instruct_user_oriented.jsonl:
      from:
        human_eval/user_oriented_instructions.jsonl: 81d60a117db495cecedecd9193504fd07c5b5a42f6699ef6b0f9da10fc22f42e

- repository: chaitanyamalaviya/ExpertQA
  commit: 1aa7ba81bd4c083c12ef1aa2fee338f6cb60fa87
  licence: MIT
  files:
    prompts/expertqa_questions.jsonl:
      from:
        data/r1_data_anon.jsonl: 8254d24d8d8bd0ccc1f85db9159aef6f5c3a1b310d736ee2c6b5026d661c3d04

- repository: google-research-datasets/natural-questions
  commit: fb26a3073b1fe636c97302890a27b491d6530130
  licence: CC-BY-SA-3.0
  files:
    prompts/nq_open_dev.jsonl:
      from:
        nq_open/NQ-open.dev.jsonl: f15567f38099f3615f5b8a685c0aef449c11ad90d3da3735e8d1b98115b40616

- repository: openai/grade-school-math
  commit: 3101c7d5072418e28b9008a6636bde82a006892c
  licence: MIT
  files:
    completions/gsm8k_example_model_solutions.jsonl:
      from:
        grade_school_math/data/example_model_solutions.jsonl: 4bc62db838f8418365d51c627bd66294cbdca9fb7f01519cb13f0dce8c51580b

- repository: lightblue-tech/M-IFEval
  commit: 0bc3143a919eef2f9ec64aa26da8a546086653de
  licence: Apache-2.0
  files:
    prompts/m_ifeval_es.jsonl:
      from:
        data/es_input_data.jsonl: 4c4d06d792890a800da33d39325e19969aeacdc2387cacc9bd6241fb2af73e23
    prompts/m_ifeval_fr.jsonl:
      from:
        data/fr_input_data.jsonl: a7cd5276fe3cad92cfaad444a9bb5f10cd769b0f3858582a8147b495e7e957ce
    prompts/m_ifeval_ja.jsonl:
      from:
        data/ja_input_data.jsonl: d74fbbd10fe512ad0a487e1dc85823ecfb9addcdc08fb9182d68616d6056782e
    completions/ifeval/o1-preview-2024-09-12.jsonl:
      from:
        evaluations/en_input_response_data_o1-preview-2024-09-12/eval_results_strict.jsonl: dce827d099c9aac8c1b9fdd4e293aa9013630fc043146f5d2c437dccc76b3518
    completions/ifeval/gpt-4o-2024-08-06.jsonl:
      from:
        evaluations/en_input_response_data_gpt-4o-2024-08-06/eval_results_strict.jsonl: ce1b1ce0fed57388dd791f1697c2a1bbbf211160f9dbf46a03a3b133cfffaf41
    completions/ifeval/claude-3-5-sonnet-20240620.jsonl:
      from:
        evaluations/en_input_response_data_claude-3-5-sonnet-20240620/eval_results_strict.jsonl: 5a948d2011645749b8b048f57ee7546af6cbc17d37eec962dcc19a1d8378fd4f
    completions/ifeval/Meta-Llama-3.1-8B-Instruct-AWQ-INT4.jsonl:
      from:
        evaluations/en_input_response_data_hugging-quants__Meta-Llama-3.1-8B-Instruct-AWQ-INT4/eval_results_strict.jsonl: dee814a8ea58815f1cd28a2e068fdcc28d1092f1f60d5bcab864eee988d3df46
    completions/ifeval/Mistral-7B-Instruct-v0.3.jsonl:
      from:
        evaluations/en_input_response_data_mistralai__Mistral-7B-Instruct-v0.3/eval_results_strict.jsonl: 56c5e24a3e36a0669c340f9ae6d880d732d3a63ea1be7adccc7aaf986fd418b5

- repository: Quehry/HelloBench
  commit: d403282968b0a61a4963a73c631d3fc1318f17d7
  licence: MIT
  files:
    longform/hellobench_chat_zh_gpt4o_mini.jsonl:
      convert: common.every_fourth
      sha256: eadac3714d7ead2b1c976c3d75a56c0b354b8d8597a6e5789537b53f7b62c91a
      from:
        Annnotation_Interface/labeling_data/gpt4o_mini/chat_results_zh.jsonl: 6692b5631c54eee6df8b8ae045406913ac76993873fb89a94bdcc5948b08ed75

- repository: THUDM/LongWriter
  commit: 3fcfdff43deceb49f7936c6bf25ad88d61df0bfa
  licence: Apache-2.0
  files:
    longform/longbench_write_prompts.jsonl:
      from:
        evaluation/longbench_write.jsonl: 1f6e99497cc24d65894d65e014062f398ba946ebdd254b7f8b339e48d3ab5779

- repository: lm-sys/llm-decontaminator
  commit: 931834aa0990d9558a06c5d34daf4ad3852a72ae
  licence: Apache-2.0
  files:
    contamination/rephrase_gsm8k.jsonl:
      from:
        data/rephrase/rephrase_gsm8k.jsonl: 5d1d8de893fa6e6f2f45aac7a7562c7546a653d44f3fe2dbff6a24a002e75781
    contamination/rephrase_humaneval_python.jsonl:
      from:
        data/rephrase/humaneval_python.jsonl: e704c0868cda18a0008c16baa5d23f55807d15c82550af8273c3ec44c13428e0
    contamination/rephrase_humaneval_js.jsonl:
      from:
        data/rephrase/humaneval_js.jsonl: c7697f81437c6cee75c44092158cf330e9f2ef9e2c6aa350a6105b723381ce26
    contamination/rephrase_humaneval_c.jsonl:
      from:
        data/rephrase/humaneval_c.jsonl: bf7c78810c997396b451e1ba7600012f061f3389c0bce98c332e4ea021576a8d
    contamination/mmlu/abstract_algebra_rephrase_english.jsonl:
      from:
        data/rephrase/abstract_algebra_test_rephrase_english_filtered_question.jsonl: 9099e8e65059bcd0e6f1647ba1f08b92ec8767ce7511edc8a217a8122b7557a8
    contamination/mmlu/abstract_algebra_chinese.jsonl:
      from:
        data/rephrase/abstract_algebra_test_chinese.jsonl: 5ad10da7290c0f962b519d4f537ca651268db4d7bee5fd8a1ba8042f61ef147e
    contamination/mmlu/sociology_rephrase_english.jsonl:
      from:
        data/rephrase/sociology_test_rephrase_english_filtered_question.jsonl: cdbd29403983120174b8167a46530b3a67655df51c73340ac6ea58623ce9172e
    contamination/mmlu/sociology_chinese.jsonl:
      from:
        data/rephrase/sociology_test_chinese.jsonl: 3920cb86a39b5870b77cf1320b9e01133c16d198c5714f65ec49b2a4e28c44b6

- repository: deepseek-ai/DeepSeek-Coder
  commit: 2f9fd85927c669dae3c0fbb2d607274023af243e
  licence: MIT; MBPP is CC-BY-4.0
  files:
    contamination/gsm_hard.json:
      from:
        Evaluation/PAL-Math/datasets/gsm-hard/test.json: 45db606263a4902580aba3974e8b7fb3f66012877889209af206b1c1b2f208f5

- repository: google-research/url-nlp
  commit: 452a21ad3dae5668c06ceeac21ff073e1e40f9be
  licence: CC-BY-4.0
  files:
    contamination/mgsm/mgsm_bn.tsv:
      from:
        mgsm/mgsm_bn.tsv: 6b00bc7cc635547e866989284afa924d789b5affa2eb8de623c385dd943ad977
    contamination/mgsm/mgsm_de.tsv:
      from:
        mgsm/mgsm_de.tsv: 4dfea30fede44b813e2e496f5f0534049e83c7cc8aed6e00600b30ec62053626
    contamination/mgsm/mgsm_es.tsv:
      from:
        mgsm/mgsm_es.tsv: 5bd27ebdf00140cec845c5298dc17715f5cd57d8edda6df1976db40bf3f0750a
    contamination/mgsm/mgsm_fr.tsv:
      from:
        mgsm/mgsm_fr.tsv: 36207c1c03fd7cd3ea491441eb755408199f94e4a647851df531bbaedc99d606
    contamination/mgsm/mgsm_sw.tsv:
      from:
        mgsm/mgsm_sw.tsv: 2bac828d77229e65d7c7197b1ad4a2cb5b1fe99b163f2cbdd66501de6a2115c4
    contamination/mgsm/mgsm_zh.tsv:
      from:
        mgsm/mgsm_zh.tsv: b2fa63151022370a0de1f4211c8c284eae74b0f5a3b003b1d5982c0d4a73f661

- repository: lightblue-tech/multilingual-mt-bench
  commit: 9e4e80ae592941c8e284f804a90bbeb4f1c9b2ab
  licence: Apache-2.0, as the repository that gathered the translations gives it
  files:
    contamination/mt_bench/de.jsonl:
      from:
        fastchat/llm_judge/data/de_mt_bench/question.jsonl: cd06fc295aad421f7c35d3b5d417ae3278280e1def2db63381bacf015acf0e39
    contamination/mt_bench/fr.jsonl:
      from:
        fastchat/llm_judge/data/fr_mt_bench/question.jsonl: 230c83b8aab068476c980e238d2badd265f9d05fa2bf878e161b30e67e44b32e
    contamination/mt_bench/zh.jsonl:
      from:
        fastchat/llm_judge/data/zh_mt_bench/question.jsonl: 8736da752c18274118700bfc0d1934b812aa38ece745e34a1e0aabedcd398959

- repository: amazon-science/mxeval
  commit: e09974f990eeaf0c0e8f2b5eaff4be66effb2c86
  licence: CC-BY-4.0
  files:
    contamination/mbxp.jsonl.gz:
      convert: common.mbxp
      sha256: 7f45f5067d719c860593c188e62d0a75e136442092ad4ae88f87c380e272d28b
      from:
        data/mbxp/mbjp_release_v1.2.jsonl: 139a0fcdff2f4c6d456c546c82f43a1f389dfe3125f5f2c3f6a12f478483dffd
        data/mbxp/mbgp_release_v1.1.jsonl: 90f519222a4c45bdbed8309076433d2f573c6f37329a848581fa789839b67da8
        data/mbxp/mbrbp_release_v1.2.jsonl: fe8c043b7d56f5d122c6aaf24e1dcb78816175a0687a73c03873043a6349b85d
        data/mbxp/mbcpp_release_v1.2.jsonl: 34a842515927e230eb2bd6e409a44c80a852b0afcbe1172786bd08cfef8b85b0
