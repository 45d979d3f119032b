"""Question generation: assistants, discriminator, teacher and student, on torch and transformers alone."""
