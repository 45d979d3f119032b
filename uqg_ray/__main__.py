from uqg_ray.cli import main

raise SystemExit(main())
