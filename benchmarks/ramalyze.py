"""Run cctbx's Ramachandran check on a JSON list of mmCIF texts, and print the results and the time as JSON.

It is a separate script because the libraries of cctbx conflict with those of hbindex.
"""

import json
import sys
import time
from pathlib import Path

import iotbx.pdb
from mmtbx.validation.ramalyze import ramalyze

mmcif_texts = json.loads(Path(sys.argv[1]).read_text())
hierarchies = [iotbx.pdb.input(source_info=None, lines=text.splitlines()).construct_hierarchy() for text in mmcif_texts]
ramalyze(hierarchies[0], outliers_only=False)  # loads its tables before the timing
start_time = time.perf_counter()
results_by_structure = [ramalyze(hierarchy, outliers_only=False).results for hierarchy in hierarchies]
seconds = time.perf_counter() - start_time
residues = []
for results in results_by_structure:
    residues.append({result.resid.strip(): (int(result.outlier), result.score) for result in results})
json.dump({"seconds": seconds, "residues": residues}, sys.stdout)
