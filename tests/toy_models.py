"""Tiny models of the real families, made offline, and questions about the toy paragraphs."""

import re
import string

import torch
import transformers as hf
from tokenizers import ByteLevelBPETokenizer

from tests.toy_annotators import PLACES, TAG_OF, toy_paragraphs
from uqg_ray.words import fold

PARAGRAPHS = toy_paragraphs(40)
WH = "what which where when who why how in year place did found design move"
_ASKED = [
    (r"(?P<a>\w+ \w+) (?P<rest>(?:founded|designed) \w+ \w+ \w+)", "Who {rest}?"),
    (r"(?P<rest>\w+ \w+) moved to \w+ in (?P<a>\d+)", "When did {rest} move?"),
    (r"(?P<rest>new \w+) was completed in (?P<a>\d+)", "When was the {rest} completed?"),
    (rf"(?P<rest>stone \w+) was built in (?P<a>{'|'.join(PLACES)})", "Where was a {rest} built?"),
    (r"(?P<rest>old \w+) was restored by (?P<a>\w+ \w+)", "Who restored the {rest}?"),
]


def toy_rows(paragraphs=PARAGRAPHS):
    """Rows with the columns of seeds."""
    return [
        {
            "id": f"{number}-{match.start('a')}",
            "title": "",
            "context": context,
            "question": question.format(rest=match["rest"]),
            "answers": {"text": [match["a"]], "answer_start": [match.start("a")]},
            "sentence_start": context.rfind(".", 0, match.start()) + 1,
            "sentence_end": context.index(".", match.end()) + 1,
        }
        for number, context in enumerate(paragraphs)
        for pattern, question in _ASKED
        for match in re.finditer(pattern, context)
    ]


def _wordpiece(kind):
    pieces = [*string.ascii_lowercase, *string.digits]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *pieces]
    tokens += [*(f"##{piece}" for piece in pieces), *map(fold, TAG_OF), *WH.split()]
    return kind(vocab={token: i for i, token in enumerate(dict.fromkeys(tokens))}, model_max_length=512)


def _bpe(kind, folder, special, more=()):
    trainer = ByteLevelBPETokenizer()
    texts = [*PARAGRAPHS, *(f" {row['question']} A: Q:" for row in toy_rows()), f" {WH} {WH.title()} *"]
    trainer.train_from_iterator(
        [*texts, *more], 700, min_frequency=1, special_tokens=special, show_progress=False
    )
    folder.mkdir(parents=True, exist_ok=True)
    trainer.save_model(str(folder))
    return kind.from_pretrained(folder, model_max_length=512)


def build_encoder(family, folder, more_texts=()):
    """A random masked language model. Its weights are large enough that every input matters."""
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2}
    if family == "roberta":
        tokenizer = _bpe(hf.RobertaTokenizer, folder, ["<s>", "<pad>", "</s>", "<unk>", "<mask>"], more_texts)
        config = hf.RobertaConfig(
            intermediate_size=64, max_position_embeddings=514, type_vocab_size=1, **sizes
        )
    elif family == "bert":
        tokenizer, config = _wordpiece(hf.BertTokenizer), hf.BertConfig(intermediate_size=64, **sizes)
    else:
        tokenizer, config = _wordpiece(hf.DistilBertTokenizer), hf.DistilBertConfig(hidden_dim=64, **sizes)
    config.vocab_size = len(tokenizer)
    torch.manual_seed(0)
    model = hf.AutoModelForMaskedLM.from_config(config)
    with torch.no_grad():
        for weight in model.parameters():
            if weight.ndim == 1:  # biases and norms start alike, and a mix-up among them would not show
                weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def build_language_model(folder, config=None, steps=0):
    """With `steps`, it learns to ask and answer the toy questions in the paper's prompt format."""
    tokenizer = _bpe(hf.GPT2Tokenizer, folder, ["<|endoftext|>"])
    dropout = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0.0)
    config = config or hf.GPT2Config(n_embd=64, n_layer=2, n_head=2, n_positions=512, **dropout)
    config.update({"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0})
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(config)
    tokenizer.pad_token = tokenizer.eos_token
    forms = ("{context} A: {a} Q: {question}\n", "{context} Q: {question} A: {a}\n")
    texts = [form.format(a=row["answers"]["text"][0], **row) for row in toy_rows() for form in forms]
    tokens = tokenizer(texts, padding=True, return_tensors="pt")["input_ids"]
    after_context = (tokens == tokenizer.convert_tokens_to_ids(":")).cumsum(-1) > 0
    labels = tokens.masked_fill(~after_context | (tokens == 0), -100)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(steps):
        batch = torch.randint(len(tokens), (16,))
        model(tokens[batch], labels=labels[batch]).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def fit(learner, rows, schedule):
    """Train on all the rows at once, with no Ray, and return the loss at each step."""
    optimizer, batch, losses = learner.optimizer(schedule), learner.collate(rows), []
    for _ in range(schedule.min_steps):
        loss = learner(*batch).mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    learner.eval()
    return losses
