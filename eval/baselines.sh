#!/bin/sh
# The paper's method and its baselines. The argument, if any, is the path of BigToM's template file.
exec cctom eval "${1:-bigtom}" --split test --limit 50 --method direct --method cot --method simtom \
    --method ccotom --method ccotom-one-step --precision int8 --out runs/bigtom
