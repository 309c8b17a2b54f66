"""Run shaders on the CPU, and report what they leave undefined.

Each function is translated to Python (program.py). Its invocations run one after another, and wait
for each other only at barriers, subgroup operations and derivatives (scheduler.py).
"""
