"""tenure run --opencl on a plain OpenCL program."""

import json

import pytest
from findings import assert_starts_at, headlines, line_of
from launching import run

SOURCE = "opencl_steps.c"


@pytest.fixture
def count(tenure, build_dir):
    def run_case(case, *flags, **env):
        program = build_dir / "tests/memory/check" / "check_opencl_steps"
        return run([tenure, "run", "--opencl", *flags, program, case], env)

    return run_case


@pytest.fixture
def growing(tenure, count, tmp_path):
    def report(case):
        recording = tmp_path / "steps.tenure"
        count(case, "--record", recording).check()
        found = json.loads(run([tenure, "report", "--json", recording]).check().output)
        # A loaded machine can bend so brief a climb, and leave it in doubt.
        return found["growing"] or [f for f in found["doubtful"] if f["kind"].startswith("opencl")]

    return report


def test_an_event_leaked_each_step_grows_at_the_enqueue(growing):
    [site] = growing("leak_an_event_a_step")
    assert site["kind"] == "opencl_event"
    frame = site["frames"][0]
    assert frame["file"].endswith(SOURCE)
    assert (frame["function"], frame["line"]) == ("run_steps", line_of(SOURCE, "event"))


def test_a_leaked_buffer_is_not_counted_again_as_the_drivers_block(growing):
    [site] = growing("leak_a_buffer_a_step")
    assert (site["kind"], site["frames"][0]["line"]) == ("opencl_buffer", line_of(SOURCE, "buffer"))


def test_released_events_do_not_grow(growing):
    assert growing("leak_nothing") == []


def test_without_a_recording_the_leak_is_listed_at_exit(count):
    result = count("leak_an_event_a_step").check()
    lines = headlines(result)
    assert "OpenCL events: 800 made, at most 401 live, 400 not released" in lines
    for noun in ("kernels", "programs", "queues"):
        assert f"OpenCL {noun}: 1 made, at most 1 live, 0 not released" in lines
    assert [line for line in lines if line.startswith("not ")] == [
        "not released: 400 OpenCL events"
    ]
    assert_starts_at(result, "made at", SOURCE, "event")


def test_an_object_lives_until_its_last_reference_goes(count):
    result = count("keep_a_reference", "--quiet").check()
    assert headlines(result) == ["not released: 1 OpenCL buffer, 64 KiB"]
    assert_starts_at(result, "made at", SOURCE, "buffer")


def test_images_and_shared_memory_count_and_sub_buffers_and_failures_do_not(count):
    lines = headlines(count("use_other_objects").check())
    assert "OpenCL buffers: 4 made, at most 4 and 192 KiB live, 0 and 0 B not released" in lines
    assert "OpenCL events: 1 made, at most 1 live, 0 not released" in lines


def test_it_works_together_with_check(count):
    assert count("use_other_objects", "--check", "--quiet").check().errors == ""


def test_other_layers_stay_listed_for_children(count, build_dir):
    spy = build_dir / "tests/memory/device/opencl" / "libopencl_spy.so"
    result = count("print_layers", OPENCL_LAYERS=spy).check()
    assert result.output == f"{build_dir}/lib/libtenure-opencl-layer.so:{spy}\n"
    assert "OpenCL queues" in result.errors


def test_a_layer_that_was_never_loaded_is_noted(count, tmp_path):
    result = count("leak_nothing", OCL_ICD_VENDORS=tmp_path)
    assert "counted no OpenCL objects" in result.errors


def test_a_creator_that_bypasses_the_layer_is_named_once(count):
    result = count("look_up_extensions", "--quiet").check()
    if "found" not in result.output:
        pytest.skip("the driver has no cl_khr_command_buffer")
    (note,) = result.notes
    assert "looked up clCreateCommandBufferKHR" in note
    assert "not counted" in note
