"""Decodes pprof's profiles with protoc."""

import collections
import gzip

from harness import run

PROTO_DIRECTORY = "/usr/share/gocode/src/github.com/google/pprof/proto"


def parse_text_format(text):
    """Turns protoc's output into nested dictionaries of lists."""
    path = [collections.defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            path.pop()
        elif ":" not in line:
            path[-1][line.split()[0]].append(inner := collections.defaultdict(list))
            path.append(inner)
        else:
            key, value = line.split(": ", 1)
            is_number = value.lstrip("-").isdigit()
            path[-1][key].append(int(value) if is_number else value.strip('"'))
    return path[0]


class Profile:
    """Has `samples` with their values, labels and functions, and the raw `message`."""

    def __init__(self, compressed):
        decoded = run("protoc", f"-I{PROTO_DIRECTORY}", "--decode=perftools.profiles.Profile",
                      "profile.proto", input=gzip.decompress(compressed), binary=True)
        assert not decoded.stderr
        self.message = profile = parse_text_format(decoded.stdout.decode())
        strings = profile["string_table"]
        assert strings[0] == ""
        self.types = [strings[each["type"][0]] for each in profile["sample_type"]]
        self.default_type = strings[profile["default_sample_type"][0]]
        names = {each["id"][0]: strings[each["name"][0]] for each in profile["function"]}
        places = {each["id"][0]: [names[line["function_id"][0]] for line in each["line"]]
                  for each in profile["location"]}
        self.samples = [
            dict(zip(self.types, sample["value"], strict=True),
                 labels={strings[each["key"][0]]: strings[each["str"][0]]
                         for each in sample["label"] if each["str"]},
                 stack=[name for place in sample["location_id"] for name in places[place]])
            for sample in profile["sample"]]

    def total(self, sample_type, function):
        return sum(each[sample_type] for each in self.samples if function in each["stack"])
