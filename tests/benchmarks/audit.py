"""How long an audit takes, and how far it can be trusted: python audit.py LEVEL [LEVEL ...]

For each level, it compares the reported worst view with 2,000 random ones from standing places. It
then takes all the advice to delete and to split, and measures the saving in 2,000 other views.
"""

import sys
import time
from pathlib import Path

import numpy as np

import frustumcull as fc
from frustumcull.measure.audit.engine import DRAW_CALL_COST
from frustumcull.measure.audit.run import audit

sys.path.insert(0, str(Path(__file__).parents[1]))
from audit_checks import applied, costs_of, edits, random_cameras

VIEWS = 2000

for file in sys.argv[1:]:
    began = time.perf_counter()
    result = audit(scene := fc.load(file))
    print(f"{scene.name}: {len(result.views):,} views in {time.perf_counter() - began:.1f} s")
    # People mostly look ahead, and so does the audit's mean.
    cameras = random_cameras(scene, VIEWS, 1, steepest=15)
    before = costs_of(scene, cameras)
    anyway = costs_of(scene, random_cameras(scene, VIEWS, 2))
    worst = np.max([(view.triangles_drawn, view.draw_calls) for view in result.worst_views], axis=0)
    ratios = np.maximum(before.max(axis=0), anyway.max(axis=0)) / worst
    print(
        "  worst random view / reported: {:.2f} in triangles, {:.2f} in draw calls".format(*ratios)
    )
    if promised := sum(finding.net_saving for finding in edits(result)):
        after = costs_of(applied(scene, edits(result)), cameras)
        saved = (before - after).mean(axis=0) @ (1, DRAW_CALL_COST)
        print(f"  net saving measured / promised: {saved / promised:.2f} (of {promised:,.0f})")
