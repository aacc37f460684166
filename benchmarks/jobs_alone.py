"""Runs the jobs of some rules one after another in this process, without Snakemake.

python jobs_alone.py study.yaml RULE...
"""

import sys

from ehrdrift.plan.direct import run_directly
from ehrdrift.plan.plan import Plan
from ehrdrift.plan.workflow import SCRIPTS
from ehrdrift.study.reading import read_study

study, *rules = sys.argv[1:]
run_directly(Plan(read_study([study]), SCRIPTS).graph, rules.__contains__)
