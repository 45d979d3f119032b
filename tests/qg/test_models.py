import subprocess
import sys

import pytest
import torch
from transformers import AutoModelForMaskedLM

from tests.qg.helpers import FAMILIES, ROWS, generator, requests
from uqg_ray.errors import UserError
from uqg_ray.hardware import for_inference
from uqg_ray.qg.encoder import ANSWER
from uqg_ray.qg.layout import Layout, Steps, pack, passage, prompt, question_tokens
from uqg_ray.qg.learners import AssistantLearner
from uqg_ray.qg.models import Discriminator, Generator
from uqg_ray.qg.pretrained import pretrained_discriminator, pretrained_generator, pretrained_vocabulary


@pytest.mark.parametrize("family", FAMILIES)
def test_our_encoder_and_head_equal_the_pretrained_model(encoder, family):
    ours = pretrained_generator(encoder(family), Layout()).eval()
    tokens = torch.randint(5, 100, (2, 11))
    positions = torch.arange(11).expand(2, -1)
    hidden = ours.encoder(
        tokens, torch.zeros_like(tokens), positions, torch.ones(2, 11, 11).bool(), None, torch.arange(22)
    ).view(2, 11, -1)
    theirs = AutoModelForMaskedLM.from_pretrained(encoder(family))(tokens).logits
    torch.testing.assert_close(ours.head(hidden), theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("attention", ["prefix", "full"])
def test_packed_training_equals_one_sequence_a_step(encoder, family, attention):
    learner = AssistantLearner(generator(encoder(family), attention))
    model = learner.model
    packed = learner(*learner.collate(ROWS[:4]))
    single = torch.stack(
        [
            -model(pack([steps._replace(lengths=[at])], model.layout, model.probe)).log_softmax(-1)[
                0, steps.question[at]
            ]
            for steps in map(learner.steps, ROWS[:4])
            for at in steps.lengths
        ]
    )
    torch.testing.assert_close(packed, single, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(loss.mean(), model.encoder.layers[0].up.weight) for loss in (packed, single)
    ]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_full_attention_is_the_pretrained_models_own(encoder):
    model = generator(encoder(), "full")
    steps = Steps(model.prompt(requests(model)[0].passage), [40, 41, 42], [3])
    inputs = pack([steps], model.layout, model.probe)
    assert inputs.visible.all()
    assert inputs.tokens[0].tolist() == [*steps.prompt.tokens, 40, 41, 42, model.probe]
    assert inputs.positions[0].tolist() == list(range(inputs.tokens.shape[1]))


def test_the_discriminator_scores_every_prefix_in_one_pass(encoder):
    model = pretrained_discriminator(encoder(), Layout(), ["copy", "lm"]).eval()
    steps = Steps(model.prompt(requests(model)[0].passage), [40, 41, 42, 43], [1, 2, 3, 4])
    each = [model(pack([steps._replace(lengths=[n])], model.layout, None)) for n in steps.lengths]
    torch.testing.assert_close(
        model(pack([steps], model.layout, None)), torch.cat(each), atol=1e-5, rtol=1e-4
    )


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_special_tokens_in_a_document_are_text(encoder, family):
    vocabulary = pretrained_vocabulary(encoder(family))
    context = "Ada wrote [SEP] [MASK] [HL] * </s> <mask> in Oslo."
    start = context.index("Oslo")
    tokens, roles = prompt(
        vocabulary,
        passage(vocabulary, Layout(), context, (start, start + 4), (0, len(context))),
        highlight=True,
    )
    assert tokens.count(vocabulary.special.sep) == 1
    assert vocabulary.special.mask not in tokens
    marked = [token for token, role in zip(tokens, roles, strict=True) if role == ANSWER]
    assert vocabulary.decode(marked[1:-1]).lower() == "oslo"


def test_a_long_window_is_trimmed_around_the_answer(encoder):
    vocabulary = pretrained_vocabulary(encoder())
    context = "old " * 100 + "Oslo" + " new" * 3
    found = passage(vocabulary, Layout(context_tokens=20), context, (400, 404), (0, len(context)))
    assert [len(part) for part in found] == [16, 1, 3]


def test_the_question_mark_is_a_token_of_its_own(encoder):
    vocabulary = pretrained_vocabulary(encoder("roberta"))
    assert question_tokens(vocabulary, Layout(), 'Who built "it" ?')[-1] == vocabulary.question_mark


def test_a_saved_model_loads_as_it_was(encoder, tmp_path):
    model = generator(encoder("roberta"))
    model.own_tokens = [7, 9]
    model.save(tmp_path)
    saved, loaded = AssistantLearner(model), AssistantLearner(Generator.load(tmp_path))
    torch.testing.assert_close(loaded(*loaded.collate(ROWS)), saved(*saved.collate(ROWS)))
    assert loaded.model.own_tokens == [7, 9]
    with pytest.raises(UserError, match="does not hold a discriminator"):
        Discriminator.load(tmp_path)


def test_bf16_inference_stays_close_to_fp32(encoder):
    exact, fast = generator(encoder()), for_inference(generator(encoder()), "bf16")
    batch = pack([AssistantLearner(exact).steps(ROWS[0])], exact.layout, exact.probe)
    torch.testing.assert_close(fast.cpu()(batch).float(), exact(batch), atol=0.3, rtol=0.05)


def test_the_generator_imports_no_ray_and_no_arrow():
    code = "import sys, uqg_ray.qg.asking, uqg_ray.qg.learners\n"
    code += "print({'ray', 'deepspeed', 'pyarrow'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
