"""What explanations, findings and lessons share: a list of blocks, in three views."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

from lineal.errors import ChecksArguments
from lineal.learn.blocks import Block
from lineal.present import html_tables

# Colours are mixed from the text's own, so that they suit a light page and a dark one.
_STYLE = """
.lineal-learn{line-height:1.55;max-width:52rem;overflow-wrap:anywhere}
.lineal-learn h3{font-size:1.05em;margin:1.7em 0 .4em}
.lineal-learn math{font-size:1.05em;font-family:"Latin Modern Math","STIX Two Math","Cambria Math",
"Noto Sans Math","DejaVu Math TeX Gyre",math}
.lineal-learn .equation{display:flex;flex-wrap:wrap;align-items:baseline;gap:.7em .1em;
margin:.8em 0 .8em min(1.5em,2vw);padding:.2em 0;overflow:auto hidden;container-type:inline-size}
.lineal-learn .equation>div{display:flex;flex-wrap:wrap;align-items:baseline;gap:inherit}
.lineal-learn .equation span{font-size:min(1em,145cqi/var(--columns))}
.lineal-learn mtable{border:solid;border-width:0 1.5px;border-radius:.45em;margin:0 .15em}
.lineal-learn mtd{padding:.25em .45em;text-align:right;text-align:-webkit-right}
.lineal-learn .sheet{margin:.8em 0 .8em min(1.5em,2vw)}
.lineal-learn code,.lineal-learn pre{font-family:ui-monospace,Menlo,Consolas,monospace}
.lineal-learn pre{overflow-x:auto;padding:.7em .9em;font-size:.9em;line-height:1.4;
white-space:pre;background:#8881;border-radius:4px}
.lineal-learn pre.python{border-left:3px solid #48c;white-space:pre-wrap}
.lineal-learn pre code{padding:0;background:none;font-size:1em;white-space:inherit}
.lineal-learn blockquote{margin:1em 0;padding:0 0 0 1em;border-left:3px solid #8885}
.lineal-learn blockquote h2{font-size:1.15em}
.lineal-learn img{max-width:100%;background:#fff}
.lineal-learn .agrees,.lineal-learn .differs{margin-left:min(1.6em,2vw);font-size:.92em}
.lineal-learn .agrees{color:color-mix(in srgb,currentColor 45%,#1a9850)}
.lineal-learn .differs{color:color-mix(in srgb,currentColor 40%,#e06000)}
"""
STYLE = f"<style>{html_tables.STYLE}{_STYLE}</style>"


class Page(ChecksArguments, ABC):
    @abstractmethod
    def blocks(self, heading: bool = True) -> Iterable[Block]:
        """The page from top to bottom, with or without its own heading."""

    def __repr__(self) -> str:
        return "\n\n".join(block.text() for block in self.blocks())

    def to_markdown(self) -> str:
        """The page as Markdown, with its formulas in LaTeX between dollar signs."""
        return "\n\n".join(block.markdown() for block in self.blocks()) + "\n"

    def to_html(self, heading: bool = True) -> str:
        """A fragment of HTML that needs no script, font or style sheet; formulas are MathML."""
        body = "\n".join(block.html() for block in self.blocks(heading))
        # The other classes keep a notebook's MathJax away from dollar signs in the user's names.
        return f'<div class="lineal-learn tex2jax_ignore mathjax_ignore">{STYLE}\n{body}\n</div>'

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        return self.to_html()
