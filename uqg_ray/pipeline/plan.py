"""Which parts of the flow a recipe needs."""

from dataclasses import dataclass
from functools import cached_property

from uqg_ray.pipeline.recipe import Recipe
from uqg_ray.pipeline.workers.asking import seed_strategy
from uqg_ray.pipeline.workers.drawing import Sample


@dataclass(frozen=True)
class Plan:
    recipe: Recipe

    @property
    def strategy(self) -> str:
        return "file" if self.recipe.questions.file else self.recipe.questions.strategy

    @property
    def teaches(self) -> bool:
        return self.strategy in ("student", "teacher")

    @property
    def discriminates(self) -> bool:
        return self.teaches and self.recipe.discriminates

    @cached_property
    def assistants(self) -> list[str]:
        """Those that ask, and those that they start from."""
        everyone = self.recipe.assistants
        needed = {name for name in everyone if self.teaches or self.strategy == f"{name}-assistant"}
        for name in reversed(everyone):
            needed |= {self.recipe.trained_like(name).start_from} if name in needed else set()
        return [name for name in everyone if name in needed]

    @cached_property
    def seeds(self) -> list[str]:
        recipe = self.recipe
        needed = {part for name in self.assistants for part in recipe.assistants[name].mix or [name]}
        needed |= {*recipe.reader.seeds, *recipe.round_trip.seeds * recipe.checks_questions}
        return [name for name in recipe.assistants if name in needed]

    @property
    def uses_language_model(self) -> bool:
        made = (self.recipe.assistants[name] for name in self.seeds)
        return self.strategy == "lm" or any(each.seeds == "lm" and not each.file for each in made)

    @property
    def generator_models(self) -> list[str]:
        """The pretrained encoders behind the teacher and the student. They must share a vocabulary."""
        recipe = self.recipe
        parts = [recipe.trained_like(name) for name in self.assistants]
        models = [part.model for part in parts if not part.start_from]
        models += [recipe.student.model] * (self.strategy == "student" and not recipe.student.start_from)
        return list(dict.fromkeys(models + [recipe.discriminator.model] * self.discriminates))

    def stages(self, *, labels: bool) -> list[str]:
        return [
            *("documents", "contexts", "annotations"),
            *(f"{name}-seeds" for name in self.seeds),
            *(f"{name}-assistant" for name in self.assistants),
            *("discriminator-data", "discriminator") * self.discriminates,
            *("teacher", "student") * (self.strategy == "student"),
            *("questions", "reader-data"),
            *("first-reader", "round-trip") * self.recipe.checks_questions,
            "reader",
            *("finetuned",) * labels,
            "metrics",
        ]

    def samples(self) -> dict[str, Sample]:
        """The final questions get half of the circle to themselves, and the other stages share the rest."""
        recipe = self.recipe
        seeded = {name: settings for name, settings in recipe.assistants.items() if not settings.mix}
        samples = {
            f"{name}-seeds": Sample(
                0.5 + 0.25 * place / len(seeded), own.contexts, seed_strategy(own.seeds).needs_articles
            )
            for place, (name, own) in enumerate(seeded.items())
            if name in self.seeds and not own.file
        }
        if self.discriminates:
            samples["discriminator"] = Sample(0.75, recipe.discriminator.contexts)
        if self.strategy == "student":
            samples["teacher"] = Sample(0.875, recipe.teacher.contexts)
        return samples | {"questions": self.final_sample}

    @property
    def final_sample(self) -> Sample:
        needs_articles = seed_strategy(self.strategy).takes_articles(self.recipe.unanswerable)
        return Sample(0, self.recipe.questions.contexts, needs_articles)
