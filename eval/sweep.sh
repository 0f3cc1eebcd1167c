#!/bin/sh
# The published sweep. Its count of calls holds for an empty reply cache. The argument is as for ablation.sh.
exec cctom sweep "${1:-bigtom}" --task forward-belief --limit 20 --trials 30 --space eval/space.toml \
    --precision int8 --out runs/sweep
