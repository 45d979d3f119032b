from collections import Counter
from dataclasses import replace

import pytest
import torch
import transformers as hf

from tests.toy_models import PARAGRAPHS, build_language_model, toy_rows
from uqg_ray.corpus.answers import Answer
from uqg_ray.strategies.language_model import LanguageModel
from uqg_ray.strategies.lm_type import LMAsker, LMSettings
from uqg_ray.words import holds

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
CONFIGS = {
    "gpt2": hf.GPT2Config(**SIZES),
    "llama": hf.LlamaConfig(intermediate_size=64, num_key_value_heads=1, **SIZES),
    **{
        family: hf.AutoConfig.for_model(family, intermediate_size=64, pad_token_id=0, **SIZES | extra)
        for family in ("gpt_neox", "mistral", "olmo", "olmo2", "phi", "qwen2", "qwen3", "smollm3")
        for extra in [{"num_attention_heads": 4, "num_key_value_heads": 2, "sliding_window": None}]
    },
    "bloom": hf.BloomConfig(**SIZES),
}


@pytest.mark.parametrize("stranger", ["", "Ada moved"])
@pytest.mark.parametrize("family", CONFIGS)
def test_prompts_that_open_alike_are_completed_as_each_would_be_alone(tmp_path, family, stranger):
    folder = build_language_model(tmp_path, CONFIGS[family])
    opening = " ".join(PARAGRAPHS[:12])
    prompts = [f"{opening} {text} A: {word}" for text in PARAGRAPHS[12:15] for word in ("Oslo", "Ada Voss")]
    prompts += [prompts[0], stranger or opening]
    model = LanguageModel(folder, "fp32", batch_size=3)
    plain = hf.AutoModelForCausalLM.from_pretrained(folder)
    for prompt, completion in zip(prompts, model.complete(prompts, until="never", max_tokens=5), strict=True):
        tokens = torch.tensor([model.tokenizer.encode(prompt)])
        expected = plain.generate(tokens, max_new_tokens=5, do_sample=False)[0, tokens.shape[1] :]
        assert completion.text == model.tokenizer.decode(expected, skip_special_tokens=True)


def ask(folder, **changes):
    prompts = {"ask": "{context} A: {answer} Q:", "check": "{context} Q: {question} A:"}
    settings = LMSettings(
        model=folder, window="paragraph", examples=(), open_with_wh=False, min_shared_words=0, **prompts
    )
    cases = []
    for row in toy_rows()[:40]:
        text, start = row["answers"]["text"][0], row["answers"]["answer_start"][0]
        cases.append((row["context"], Answer(row["id"], start, start + len(text), text, "", "what", (0, 0))))
    asker, dropped = LMAsker(replace(settings, **changes), "fp32", seed=0), Counter()
    results = asker.ask(cases, dropped)
    assert dropped.total() == results.count(None)
    return asker, [(*case, result[0]) for case, result in zip(cases, results, strict=True) if result], dropped


def test_the_filter_keeps_only_questions_that_the_model_answers_rightly(language_model):
    _, unfiltered, _ = ask(language_model, filter="off")
    asker, kept, dropped = ask(language_model, filter="exact")
    assert 0 < len(kept) == len(unfiltered) - dropped["failed the answerability filter"] < len(unfiltered)
    for context, answer, question in kept:
        [reply] = asker.model.complete([f"{context} Q: {question} A:"], until="\n", max_tokens=9)
        assert reply.text.strip() == answer.text
        assert question.endswith("?")
        assert not holds(question, answer.text)


def test_more_attempts_add_questions_whatever_the_batch_size(language_model):
    once = ask(language_model, filter="exact")[1]
    often = ask(language_model, filter="exact", attempts=6)[1]
    assert set(once) < set(often)
    assert often == ask(language_model, filter="exact", attempts=6, batch_size=5)[1]


def test_a_prompt_that_is_too_long_is_counted(language_model):
    _, kept, dropped = ask(language_model, max_tokens=510)
    assert (kept, dropped) == ([], {"prompt too long for the language model": 40})


def test_the_model_can_choose_its_own_answers(language_model):
    prompts = {"window": "paragraph", "examples": (), "check": "{context} Q: {question} A:"}
    settings = LMSettings(model=language_model, own_answers=True, min_shared_words=0, **prompts)
    cases = [
        (context, Answer(f"c{number}-0-1", 0, 1, "unseen", "", wh, (0, len(context))))
        for number, context in enumerate(PARAGRAPHS[:20])
        for wh in ("who", "when", "who")
    ]
    results = LMAsker(settings, "fp32", seed=0).ask(cases, dropped := Counter())
    kept = [(context, asked) for (context, _), asked in zip(cases, results, strict=True) if asked]
    assert len(kept) == len(cases) - dropped.total() >= 5
    assert dropped["repeats a question"] == 20
    assert dropped["its answer is not in the text"] > 0
    for context, (question, _, answer) in kept:
        assert context[answer.start : answer.end] == answer.text
        assert answer.id == f"c{PARAGRAPHS.index(context)}-{answer.start}-{answer.end}"
        assert question.startswith(answer.wh.capitalize())

    floor = sorted(asked.score for _, asked in kept)[2]
    stricter = LMAsker(replace(settings, min_score=floor - 1e-6, reject="^When"), "fp32", seed=0)
    expected = [asked.question for _, asked in kept if asked.score >= floor and asked.answer.wh == "who"]
    assert [asked.question for asked in stricter.ask(cases, Counter()) if asked] == expected
