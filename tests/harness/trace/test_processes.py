"""Child processes run as they would, and are flagged."""

import subprocess

from tests.harness.trace.support import block, exact, measure


def test_a_subprocess_runs_and_is_flagged(programs):
    with block() as session:
        output = subprocess.check_output(["echo", "hello"])
        programs.add(5)
    assert (output, session.reading().flops) == (b"hello\n", 5)
    assert "child process" in session.reading().caveats[0]
    assert exact(programs.add, 5) == 5


def test_a_child_that_was_already_there_is_flagged_when_it_works():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        reading = measure(lambda: (child.stdin.write(b"."), child.stdout.read(1)))
    assert f"pid {child.pid}" in reading.caveats[0]


def test_looking_for_children_adds_nothing_to_an_outer_block(programs):
    with block() as outer, subprocess.Popen(["cat"], stdin=subprocess.PIPE):
        measure(programs.add, 5)
    assert outer.reading().flops == 5


def test_both_sides_of_a_fork_go_on_measuring(script):
    script("""
        import numpy
        matrix = numpy.ones((200, 200))
        product = exact(numpy.matmul, matrix, matrix)
        with block() as session:
            programs.add(3)
            pid = os.fork()
            programs.add(40)
        reading = session.reading()
        if pid:
            assert os.waitpid(pid, 0)[1] == 0
            assert reading.flops == 43 and "child process" in reading.caveats[0]
        else:
            assert reading.flops == 0 and "before a fork" in reading.caveats[0]
        assert exact(programs.add_on_threads, 2, 5) == 10
        assert abs(exact(numpy.matmul, matrix, matrix) - product) < product / 100  # with a new BLAS pool
    """)


def test_the_process_can_end_inside_a_block(script):
    source = """
        import threading
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        session = open_session()
        session.start()
        print("goodbye")
    """
    assert script(source).stdout == "goodbye\n"
