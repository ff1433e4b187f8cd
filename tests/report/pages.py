"""Reading a report's page, and the makings of tables to report on."""

import re
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

NAMES = ["<script>alert(1)</script>", "$x$ {{7*7}}", "long " * 60 + "end", "購入日"]
CLASSES = ['"><img src=x onerror=alert(1)>', r"$\frac{$", "_" + "W" * 90]


class Page(HTMLParser):
    """A page's tags, its text, its tables' rows by class, and the text in its pictures."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.tables, self.drawn, self._text, self._cell = set(), {}, set(), [], None
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "table":
            self._rows = self.tables[dict(attributes).get("class")] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._cell = len(self._text)
        elif tag == "img":
            svg = ElementTree.fromstring(b64decode(dict(attributes)["src"].partition(",")[2]))
            self.drawn |= {text.text for text in svg.iterfind(".//{*}text")}

    def handle_endtag(self, tag):
        if tag in ("td", "th") and (text := " ".join("".join(self._text[self._cell :]).split())):
            self._rows[-1].append(text)

    def handle_data(self, data):
        if self.lasttag != "style":
            self._text.append(data)

    def scores(self, measure):
        """The model's figure, and then each baseline's."""
        measures, *rows = self.tables["scores"]
        return [float(re.sub("[,%$]", "", row[1 + measures.index(measure)])) for row in rows]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)
