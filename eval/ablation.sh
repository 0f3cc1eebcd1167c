#!/bin/sh
# The paper's three analyses. The argument, if any, is the path of BigToM's template file.
exec cctom ablate "${1:-bigtom}" --split dev --limit 30 --analysis dimensions --analysis no-constraints \
    --analysis one-step --precision int8 --out runs/ablation
