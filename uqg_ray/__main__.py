from uqg_ray.cli import program

raise SystemExit(program())
