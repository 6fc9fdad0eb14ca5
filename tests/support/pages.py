"""Read an HTML page as a browser would."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.texts, self.ids, self.links = [], [], [], []

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        for name, value in attributes:
            if name == "id":
                self.ids.append(value)
            elif name in ("href", "src", "xlink:href"):
                self.links.append(value)

    def handle_data(self, data):
        if self.tags[-1:] == ["style"]:
            self.links += re.findall(r"(?:url\(|@import )([^);]*)", data)
        elif data.strip():
            self.texts.append(data.strip())

    @property
    def outside(self):
        """What the page would fetch or link to."""
        return [link for link in self.links if not link.startswith(("#", "data:"))]

    @property
    def text(self):
        return " ".join(self.texts)


def parse(html):
    page = Page()
    page.feed(html)
    return page
