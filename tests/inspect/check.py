"""Reads dumps, traces and metrics with other people's tools. BUILD names the build folder."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from prometheus_client.parser import text_string_to_metric_families
from viewer import ask_perfetto

BUILD = Path(os.environ["BUILD"])
SUBJECT, SOURCE = BUILD / "tests/inspect/subject", Path("tests/inspect/subject.c")
GATEWAY, HANDLER = BUILD / "examples/gateway", "c_examples/gateway/handler.lua"


def output(*command: str | bytes | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout.decode()


def play(*scene: str | bytes) -> tuple[str, Any, Any]:
    """The dump as text, the dump as JSON, and the trace."""
    text, dump, trace = output(SUBJECT, *scene).split("\0")
    return text, json.loads(dump), json.loads(trace)


def line_of(comment: str) -> int:
    return SOURCE.read_text().partition(f"/* {comment} */")[0].count("\n") + 1


def turns(trace: Any) -> list[Any]:
    return [event for event in trace["traceEvents"] if event["ph"] == "X"]


class Dump(unittest.TestCase):
    def test_100000_tasks_fold_into_a_page(self) -> None:
        text, dump, _ = play("crowd")
        self.assertEqual(dump["count"], 100001)
        self.assertEqual(
            [(task["name"], task["kind"], task["count"]) for task in dump["tasks"][1:]],
            [("some", "stackful", 2500), ("most", "stackful", 7500), (None, "protothread", 90000)],
        )
        self.assertIn("90000 tasks (", text)
        self.assertLess(text.count("\n"), 60)

    def test_deep_groups_make_flat_json_and_text_of_bounded_width(self) -> None:
        text, dump, _ = play("nest")
        task, depth = dump["tasks"][-1], 1
        self.assertEqual(task["waits_for"], ["sleep"])
        while (opener := dump["groups"][task["group"]]["opener"]) is not None:
            task, depth = dump["tasks"][opener], depth + 1
        self.assertEqual(depth, 2000)
        self.assertEqual(max(len(line) - len(line.lstrip()) for line in text.splitlines()), 82)

    def test_addr2line_finds_a_wait_inside_a_generator_and_its_resumer(self) -> None:
        _, dump, _ = play("places")
        _, consumer, protothread = dump["tasks"]
        frames = [it for it in consumer["backtrace"] if SUBJECT.samefile(it["module"])]
        places = output("addr2line", "-ie", SUBJECT, *(frame["offset"] for frame in frames))
        self.assertEqual(
            [int(line) for line in re.findall(r"subject\.c:(\d+)", places)],
            [line_of("the generator's line"), line_of("the consumer's line")],
        )
        self.assertEqual(
            (protothread["file"], protothread["line"]),
            (str(SOURCE), line_of("the protothread's line")),
        )

    def test_static_functions_are_named_unless_the_program_is_stripped(self) -> None:
        text, dump, _ = play("places")
        names = [frame["symbol"] for frame in dump["tasks"][1]["backtrace"]]
        self.assertEqual(
            [it for it in names if it in ("generator", "consumer")], ["generator", "consumer"]
        )
        self.assertRegex(text, r"\| generator \(.*\n +\| consumer \(")
        self.assertRegex(text, r"\| sleep_step \(\S+/subject 0x\w+\)\n")
        with tempfile.TemporaryDirectory() as folder:
            output("strip", SUBJECT, "-o", Path(folder, "subject"))
            self.assertRegex(output(Path(folder, "subject"), "places"), r"\| \? \(\S+/subject 0x")

    def test_every_byte_of_a_name_survives_in_json_and_is_harmless_in_text(self) -> None:
        names = [b"<%c>" % byte for byte in range(1, 128)]
        names += [b"a\xffb", b"cut\xe2\x82", b'\\"},', "\u2028\u202e\x85é🧵".encode()]
        text, dump, trace = play("names", *names)
        # A name ends where it stops being UTF-8.
        expected = [name.decode(errors="replace").partition("\ufffd")[0] for name in names]
        self.assertEqual([task["name"] for task in dump["tasks"][1:]], expected)
        self.assertEqual([turn["name"] for turn in turns(trace)[1:]], expected)
        self.assertTrue(text.replace("\n", "").isprintable())

    def test_a_long_name_is_cut_between_characters(self) -> None:
        self.assertEqual(play("names", "é" * 40)[1]["tasks"][1]["name"], "é" * 15)

    def test_a_signal_from_outside_wakes_a_sleeping_loop(self) -> None:
        pipe = subprocess.PIPE
        with subprocess.Popen([SUBJECT, "hang"], stdin=pipe, stdout=pipe, stderr=pipe) as subject:
            assert subject.stdout and subject.stderr
            self.assertEqual(subject.stdout.readline(), b"ready\n")
            for _ in range(2):
                subject.send_signal(signal.SIGUSR1)
                (task,) = json.loads(subject.stderr.readline())["tasks"]
                self.assertEqual(task["waits_for"], ["descriptor"])
        self.assertEqual(subject.returncode, 0)

    def test_the_manual_lists_every_wait_and_every_key(self) -> None:
        manual, dump = Path("docs/debugging.md").read_text(), play("places")[1]
        reasons = re.findall(r'= "(.*)",', Path("src/runtime/wait/reason.rs").read_text())
        self.assertIn("sleep", reasons)
        task = dump["tasks"][0]
        for word in [*reasons, *dump, *dump["groups"][0], *task, *task["backtrace"][0]]:
            self.assertTrue(f"`{word}`" in manual, word)


class Gateway(unittest.TestCase):
    def test_prometheus_reads_the_metrics(self) -> None:
        command = [str(GATEWAY), "--port=0", "--inspect-port=0", HANDLER]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as gateway:
            try:
                assert gateway.stdout
                port, inspection = (int(gateway.stdout.readline().split(b":")[2]) for _ in range(2))
                self.get(port, "/")
                families = list(text_string_to_metric_families(self.get(inspection, "/metrics")))
                dump = json.loads(self.get(inspection, "/dump.json"))
            finally:
                gateway.kill()
        metrics = {it.samples[0].name: (it.type, it.samples[0].value) for it in families}
        self.assertEqual(metrics["gateway_answered_total"], ("counter", 1))
        self.assertEqual(metrics["coweave_ready"][0], "gauge")
        self.assertGreater(metrics["coweave_stack_resident_bytes"][1], 0)
        self.assertIn("statistics", [task["name"] for task in dump["tasks"]])

    def get(self, port: int, path: str) -> str:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.addCleanup(connection.close)
        connection.request("GET", path)
        response = connection.getresponse()
        self.assertEqual(response.status, 200)
        return response.read().decode()

    def test_perfetto_opens_the_demos_trace_which_has_one_task_at_a_time(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            saved, picture = Path(folder, "trace.json"), Path(folder, "trace.svg")
            output(BUILD / "examples/gateway_demo", GATEWAY, HANDLER, saved)
            output(sys.executable, "scripts/draw_trace.py", saved, picture)
            text, words = saved.read_bytes(), set(ElementTree.parse(picture).getroot().itertext())
        trace = json.loads(text)
        slices, threads, complaints = ask_perfetto(
            text,
            "select tid, slice.name, category, extract_arg(arg_set_id, 'args.then') from slice"
            " join thread_track on track_id = thread_track.id join thread using (utid) order by ts",
            "select tid, name from thread where utid in (select utid from thread_track)",
            "select name from stats where severity != 'info' and value > 0",
        )
        self.assertEqual(complaints, [])
        self.assertEqual(
            slices, [(it["tid"], it["name"], it["cat"], it["args"]["then"]) for it in turns(trace)]
        )
        self.assertEqual(dict(threads), {turn["tid"]: turn["name"] for turn in turns(trace)})
        for turn, following in itertools.pairwise(turns(trace)):
            self.assertLessEqual(turn["ts"] + turn["dur"], following["ts"] + 0.01)
        self.assertLessEqual({"GET /sleep?seconds=60", "statistics", "protothread", "sleep"}, words)


if __name__ == "__main__":
    unittest.main()
