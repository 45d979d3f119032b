"""Real annotator models that build offline in seconds, and paragraphs that they annotate correctly."""

import contextlib
import hashlib
import io
import json
import logging
import random
import re
import tempfile
from pathlib import Path

from uqg_ray.corpus.annotators import Annotation, AnnotatorSettings, Span
from uqg_ray.corpus.sentences import Splitter

FIRST_NAMES = ["Ada", "Bruno", "Clara", "Dmitri", "Elena", "Farid", "Greta", "Zoë"]
LAST_NAMES = ["Brandt", "Costa", "Dunne", "Egan", "Falk", "Haas", "Ito", "Voss"]
PLACES = ["Oslo", "Lima", "Cairo", "Quito", "Dublin", "Hanoi", "Turin", "Perth"]
YEARS = [str(year) for year in range(1900, 2000, 7)]
THINGS = ["bridge", "library", "mill", "harbour", "school", "tower"]
TEMPLATES = [
    "PERSON founded the old THING in GPE .",
    "The new THING was completed in DATE .",
    "PERSON moved to GPE in DATE .",
    "A stone THING was built in GPE .",
    "PERSON designed a large THING in DATE .",
    "The old THING was restored by PERSON .",
]
# For each template, its words' relations and heads in Universal Dependencies. A PERSON is two words.
TREES = [
    "nsubj>3 flat>1 root>0 det>6 amod>6 obj>3 case>8 obl>3 punct>3",
    "det>3 amod>3 nsubj:pass>5 aux:pass>5 root>0 case>7 obl>5 punct>5",
    "nsubj>3 flat>1 root>0 case>5 obl>3 case>7 obl>3 punct>3",
    "det>3 compound>3 nsubj:pass>5 aux:pass>5 root>0 case>7 obl>5 punct>5",
    "nsubj>3 flat>1 root>0 det>6 amod>6 obj>3 case>8 obl>3 punct>3",
    "det>3 amod>3 nsubj:pass>5 aux:pass>5 root>0 case>7 obl:agent>5 flat>7 punct>5",
]
LEMMAS = {
    **{"founded": "found", "was": "be", "moved": "move", "designed": "design"},
    **{"completed": "complete", "built": "build", "restored": "restore"},
}
TAGS = {
    "DT": ["The", "the", "A", "a"],
    "JJ": ["old", "new", "large"],
    "NN": ["stone", *THINGS],
    "NNP": FIRST_NAMES + LAST_NAMES + PLACES,
    "CD": YEARS,
    "VBD": ["founded", "was", "moved", "designed"],
    "VBN": ["completed", "built", "restored"],
    "IN": ["in", "to", "by"],
    ".": ["."],
}
TAG_OF = {word: tag for tag, words in TAGS.items() for word in words}
ENTITY_OF = {
    **dict.fromkeys(FIRST_NAMES, "B-PERSON"),
    **dict.fromkeys(LAST_NAMES, "E-PERSON"),
    **dict.fromkeys(PLACES, "S-GPE"),
    **dict.fromkeys(YEARS, "S-DATE"),
}


def toy_paragraphs(n, seed=0):
    """Distinct paragraphs of three or four short sentences about people, places and years."""
    rng, paragraphs = random.Random(seed), {}
    while len(paragraphs) < n:
        sentences = [_sentence(template, rng) for template in rng.sample(TEMPLATES, rng.randint(3, 4))]
        paragraphs[" ".join(sentences)] = None
    return list(paragraphs)


def _sentence(template, rng):
    person = f"{rng.choice(FIRST_NAMES)} {rng.choice(LAST_NAMES)}"
    slots = {
        "PERSON": person,
        "GPE": rng.choice(PLACES),
        "DATE": rng.choice(YEARS),
        "THING": rng.choice(THINGS),
    }
    return " ".join(slots.get(word, word) for word in template.split()).replace(" .", ".")


def _words(text):
    return re.findall(r"\w+|\.", text)


def universal_tree(words):
    """Each word's relation and head, counted from 1, in a sentence from one of the templates."""
    [verb] = [word for word in words if word in LEMMAS and word != "was"]
    [tree] = [tree for tree, template in zip(TREES, TEMPLATES, strict=True) if verb in template.split()]
    return [(relation, int(head)) for relation, head in (arc.split(">") for arc in tree.split())]


def build_spacy(folder):
    """A spaCy pipeline of rule components, which need no training."""
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    tagger = pipeline.add_pipe("attribute_ruler")
    for tag, words in TAGS.items():
        tagger.add([[{"ORTH": {"IN": words}}]], {"TAG": tag})
    slots = {"PERSON": [FIRST_NAMES, LAST_NAMES], "GPE": [PLACES], "DATE": [YEARS]}
    pipeline.add_pipe("entity_ruler").add_patterns(
        [{"label": label, "pattern": [{"ORTH": {"IN": w}} for w in words]} for label, words in slots.items()]
    )
    Path(folder).mkdir(parents=True, exist_ok=True)
    pipeline.to_disk(folder)
    return AnnotatorSettings(kind="spacy", model=str(folder))


def build_huggingface(folder):
    """A one-layer BERT with CoNLL's labels, trained on random tokens. A last name takes two of them."""
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    label_of = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TAG_OF], "O")
    label_of |= dict.fromkeys(FIRST_NAMES, "B-PER") | dict.fromkeys(PLACES, "B-LOC")
    for name in LAST_NAMES:
        del label_of[name]
        label_of |= {name[:2]: "I-PER", f"##{name[2:]}": "O"}
    labels = sorted(set(label_of.values()))
    targets = torch.tensor([labels.index(label) for label in label_of.values()])
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(
        vocab_size=len(label_of), max_position_embeddings=64, id2label=dict(enumerate(labels)), **sizes
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = BertForTokenClassification(config)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
        for _ in range(60):
            ids = torch.randint(len(label_of), (8, 64))
            model(input_ids=ids, labels=targets[ids]).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    model.save_pretrained(folder)
    BertTokenizer(vocab={token: i for i, token in enumerate(label_of)}, do_lower_case=False).save_pretrained(
        folder
    )
    return AnnotatorSettings(kind="huggingface", model=str(folder))


def build_stanza(folder):
    """Five models from Stanza's own trainers, laid out as `stanza.download` would."""
    import torch
    from stanza.models import lemmatizer, ner_tagger, parser, tagger, tokenizer
    from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab

    folder = Path(folder).resolve()
    trainers = {
        "tokenize": (tokenizer, _TOKENIZER),
        "pos": (tagger, _TAGGER),
        "ner": (ner_tagger, _NER),
        "lemma": (lemmatizer, _LEMMATIZER),
        "depparse": (parser, _PARSER),
    }
    with_vectors = ("pos", "ner", "depparse")
    files = {kind: folder / "en" / kind / "toy.pt" for kind in (*trainers, "pretrain")}
    for file in files.values():
        file.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        _quiet(),
        torch.random.fork_rng(),
    ):
        _write_stanza_data(toy_paragraphs(30, seed="training"))
        torch.manual_seed(0)
        vocabulary = PretrainedWordVocab(sorted({word.lower() for word in TAG_OF}), lower=True)
        Pretrain(vocab=vocabulary, emb=torch.randn(len(vocabulary), 32)).save(str(files["pretrain"]))
        for kind, (trainer, options) in trainers.items():
            vectors = ["--wordvec_pretrain_file", str(files["pretrain"])] if kind in with_vectors else []
            output = ["--shorthand", "en_toy", "--save_dir", str(files[kind].parent), "--save_name", "toy.pt"]
            trainer.main([*options.split(), *vectors, *output, "--device", "cpu"])

    index = {
        kind: {"toy": {"md5": hashlib.md5(file.read_bytes()).hexdigest()}} for kind, file in files.items()
    }
    for kind in with_vectors:
        index[kind]["toy"]["dependencies"] = [{"model": "pretrain", "package": "toy"}]
    index["packages"] = {"default": dict.fromkeys(trainers, "toy")}
    (folder / "resources.json").write_text(json.dumps({"en": index}))
    return AnnotatorSettings(kind="stanza", model=str(folder))


_TOKENIZER = """--lang en --txt_file t.txt --label_file t.lab --mwt_json_file t.mwt --dev_txt_file t.txt
    --dev_label_file t.lab --dev_conll_gold t.conllu --conll_file o.conllu --steps 100 --eval_steps 100
    --emb_dim 16 --hidden_dim 16 --batch_size 8 --max_seqlen 100 --lr0 0.02"""
_TAGGER = """--lang en --train_file t.conllu --eval_file t.conllu --output_file o.conllu --max_steps 60
    --eval_interval 60 --hidden_dim 16 --char_hidden_dim 16 --deep_biaff_hidden_dim 16 --num_layers 1
    --composite_deep_biaff_hidden_dim 16 --batch_size 16 --dropout 0 --word_dropout 0 --lr 0.02"""
_NER = """--train_file t.json --eval_file t.json --max_steps 60 --eval_interval 60 --hidden_dim 16
    --char_hidden_dim 16 --word_emb_dim 32 --batch_size 16 --dropout 0 --word_dropout 0
    --optim adam --lr 0.02"""
_LEMMATIZER = "--train_file t.conllu --eval_file t.conllu --output_file o.conllu --dict_only"
_PARSER = """--lang en --train_file t.conllu --eval_file t.conllu --output_file o.conllu --max_steps 80
    --eval_interval 80 --hidden_dim 32 --deep_biaff_hidden_dim 32 --num_layers 1 --no_char --word_emb_dim 8
    --tag_emb_dim 16 --transformed_dim 8 --batch_size 200 --dropout 0 --word_dropout 0 --augment_nopunct 0
    --optim adam --lr 0.02 --no_second_optim --no_checkpoint"""


def _write_stanza_data(paragraphs):
    sentences = [_words(sentence) for text in paragraphs for sentence in re.findall(r"[^.]+\.", text)]
    # A digit for each character: 1 ends a token, 2 ends a sentence.
    ends = [re.sub(r"\w+", lambda m: "0" * (len(m[0]) - 1) + "1", text) for text in paragraphs]
    rows = [
        "".join(
            f"{i}\t{w}\t{LEMMAS.get(w, w)}\tX\t{TAG_OF[w]}\t_\t{head}\t{relation}\t_\t_\n"
            for i, (w, (relation, head)) in enumerate(zip(words, universal_tree(words), strict=True), 1)
        )
        for words in sentences
    ]
    contents = {
        "t.txt": "\n\n".join(paragraphs),
        "t.lab": "\n\n".join(ends).replace(" ", "0").replace(".", "2"),
        "t.mwt": "[]",
        "t.conllu": "\n".join(rows) + "\n",
        "t.json": json.dumps(
            [[{"text": w, "ner": ENTITY_OF.get(w, "O")} for w in words] for words in sentences]
        ),
    }
    for name, text in contents.items():
        Path(name).write_text(text, encoding="utf-8")


@contextlib.contextmanager
def _quiet():
    level = logging.getLogger("stanza").level  # the trainers change it
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
        logging.getLogger("stanza").setLevel(level)


def marked(text):
    """A context and its annotation from text such as "<Ada Voss|PERSON> built <a stone mill|NP>."."""
    context, spans = "", []
    for plain, inside, label in re.findall(r"(?s)(.*?)(?:<([^<>|]+)\|(\w+)>|\Z)", text):
        context += plain + inside
        if label:
            spans.append(Span(len(context) - len(inside), len(context), label))
    sentences = [Span(*sentence) for sentence in Splitter().split(context)]
    entities, phrases = [s for s in spans if s.label != "NP"], [s for s in spans if s.label == "NP"]
    return context, Annotation(sentences, entities, phrases)
