"""Reading the manual's examples."""

import re


def commands_in(page):
    blocks = re.findall(r"(?s)```bash\n(.*?)```", page.read_text(encoding="utf-8"))
    return [line for block in blocks for line in re.findall(r"(?m)^roomread (.+)", block.replace("\\\n", " "))]


def python_examples_in(page):
    return re.findall(r"(?s)```python\n(.*?)```", page.read_text(encoding="utf-8"))
