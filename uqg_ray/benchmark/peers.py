"""The other side: the paper's schedule, T5 under transformers and CTranslate2, and the Trainer."""

import tempfile
from collections.abc import Callable
from typing import Any

import torch
import transformers as hf

from uqg_ray.benchmark.workload import TOKENS, single_threaded
from uqg_ray.hardware import best_device, compute_dtype
from uqg_ray.hub import model_folder
from uqg_ray.learning import Row
from uqg_ray.qg.asking import Target

Translate = Callable[[list[str], int], list[str]]  # prompts and a batch size, to questions


def paper_schedule(name: str, *, padded: bool = True) -> Callable[[list[Target]], None]:
    """As the authors' code runs: a discriminator padded to 384, then an assistant padded to 512."""
    folder, device = model_folder(name), best_device()
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    assistant = hf.AutoModelForMaskedLM.from_pretrained(folder, dtype=torch.float32).to(device)

    def encoded(first: str, second: str, length: int) -> Any:
        return tokenizer(
            first,
            second,
            padding=padded and "max_length",
            truncation=True,
            max_length=length,
            return_tensors="pt",
        ).to(device)

    @torch.inference_mode()
    def write(targets: list[Target]) -> None:
        for target in targets:
            question = target.wh
            for _ in range(TOKENS):
                assistant.base_model(**encoded(question, target.context, 384))
                inputs = encoded(target.context, f"{question} {tokenizer.mask_token}", 512)
                logits = assistant(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id]
                question += " " + tokenizer.decode(logits[-1].argmax(), skip_special_tokens=True)

    return write


def t5_prompt(target: Target, window: str) -> str:
    (start, end), context = target.answer, target.context
    left, right = target.sentence if window == "sentence" else (0, len(context))
    return f"ask: {context[left:start]}* {context[start:end]} *{context[end:right]}"


def t5_transformers(name: str) -> Translate:
    folder, device = model_folder(name), best_device()
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=compute_dtype("auto", device)).to(device)

    def translate(prompts: list[str], batch_size: int) -> list[str]:
        prompts, questions = sorted(prompts, key=len), []
        for start in range(0, len(prompts), batch_size):
            inputs = tokenizer(prompts[start : start + batch_size], padding=True, return_tensors="pt").to(
                device
            )
            written = model.generate(**inputs, min_new_tokens=TOKENS, max_new_tokens=TOKENS, do_sample=False)
            questions += tokenizer.batch_decode(written)
        return questions

    return translate


def t5_ctranslate2(name: str) -> Translate:
    """On a CPU, a replica on each core, which is its fastest form."""
    import ctranslate2

    folder, device = model_folder(name), best_device().type
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    # CTranslate2 sets the thread count of the OpenMP library that it shares with torch.
    with tempfile.TemporaryDirectory() as converted, single_threaded() as threads:
        ctranslate2.converters.TransformersConverter(str(folder)).convert(
            converted, quantization="int8", force=True
        )
        replicas = threads if device == "cpu" else 1
        model = ctranslate2.Translator(
            converted, device, compute_type="int8", inter_threads=replicas, intra_threads=1
        )

    def translate(prompts: list[str], batch_size: int) -> list[str]:
        tokens = [encoding.tokens for encoding in tokenizer(prompts).encodings]
        lengths = {"min_decoding_length": TOKENS, "max_decoding_length": TOKENS}
        results = model.translate_batch(tokens, max_batch_size=batch_size, beam_size=1, **lengths)
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    return translate


def trainer(name: str, batch_size: int) -> Callable[[list[Row]], None]:
    """As transformers' QA example runs it, padded to 384. The labels don't affect the time."""
    folder, device = model_folder(name), best_device()
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.AutoModelForQuestionAnswering.from_pretrained(folder, dtype=torch.float32)

    def train(rows: list[Row]) -> None:
        labels = {"start_positions": 1, "end_positions": 1}
        features = [
            {
                **tokenizer(
                    row["question"], row["context"], padding="max_length", truncation=True, max_length=384
                ),
                **labels,
            }
            for row in rows
        ]
        with tempfile.TemporaryDirectory() as scratch:
            arguments = hf.TrainingArguments(
                scratch,
                per_device_train_batch_size=batch_size,
                num_train_epochs=1,
                bf16=compute_dtype("auto", device) == torch.bfloat16,
                use_cpu=device.type == "cpu",
                save_strategy="no",
                disable_tqdm=True,
            )
            running = hf.Trainer(model, arguments, train_dataset=features)
            running.remove_callback(hf.PrinterCallback)
            running.train()

    return train
