"""The module beside PyTorch."""

import pytest
import tenure
import torch


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.bool, torch.complex64, torch.float8_e4m3fn]
)
def test_pytorch_shares_a_tensor_and_keeps_it(dtype, live):
    tensor = tenure.empty((4, 8), dtype)
    theirs = torch.from_dlpack(tensor)
    assert (theirs.dtype, theirs.shape) == (dtype, (4, 8))
    assert theirs.data_ptr() == torch.from_dlpack(tensor).data_ptr()
    del tensor
    assert live() == theirs.nbytes
    del theirs
    assert live() == 0


def test_a_strided_view_comes_back_without_a_copy():
    view = torch.arange(24.0).reshape(4, 6)[1:, ::2].T
    back = torch.from_dlpack(tenure.from_dlpack(view))
    assert (back.data_ptr(), back.stride()) == (view.data_ptr(), view.stride())


def test_a_capsule_that_pytorch_took_cannot_be_imported_again(live):
    capsule = tenure.empty(8, "int8").__dlpack__()
    theirs = torch.from_dlpack(capsule)
    with pytest.raises(ValueError, match="imported already"):
        tenure.from_dlpack(capsule)
    assert live() == theirs.nbytes


def test_under_tenure_run_pytorch_is_limited_and_its_leaks_are_named(python):
    program = """
        import pytest, tenure, torch
        model, losses = torch.nn.Linear(256, 256), []
        def step():
            return model(torch.ones(1024, 256)).square().mean()
        step()
        with tenure.no_leaks():
            losses.append(step().item())
        with pytest.raises(tenure.LeakError, match="program.py:4 in step"), tenure.no_leaks():
            losses.append(step())

        tenure.set_limit(tenure.stats().live_bytes + (64 << 20))
        ours = tenure.empty(40 << 20, "uint8")
        with pytest.raises(RuntimeError, match="alloc"):
            torch.ones(10 << 20)
        del ours
        theirs = torch.ones(10 << 20)
        with pytest.raises(MemoryError):
            tenure.empty(40 << 20, "uint8")
    """
    python(program, flags="").check()


@pytest.mark.parametrize("flags", [None, ""])
def test_the_fixture_fails_leaked_tensors_and_passes_clean_layers(python, flags):
    program = """
        import pytest
        kept = []

        def test_leak_just_after_the_import(no_leaks):
            import torch
            kept.append(torch.ones(1 << 20))

        def test_leak_of_small_tensors(no_leaks):
            import torch
            kept.extend(torch.ones(256) for _ in range(2048))

        @pytest.mark.parametrize("rows", [256, 256, 2048])
        def test_clean_linear(no_leaks, rows):
            import torch
            torch.nn.Linear(512, 512)(torch.ones(rows, 512)).sum().backward()

        def test_clean_convolution(no_leaks):
            import torch
            torch.nn.Conv2d(16, 32, 3)(torch.ones(8, 16, 64, 64)).sum().backward()

        def test_clean_refusal(no_leaks):
            import torch
            with pytest.raises(RuntimeError):
                torch.empty(1 << 60, dtype=torch.uint8)
    """
    pytest_command = ["-m", "pytest", "-q", "-p", "tenure.pytest_plugin"]
    output = python(program, flags=flags, module=pytest_command).output
    assert "2 failed, 5 passed" in output, output
    assert "4.0 MiB in 1 PyTorch tensor from " in output
    assert "program.py:6 in test_leak_just_after_the_import" in output
    assert "2.0 MiB in 2048 PyTorch tensors from " in output
