"""Threads that exist before a block, and threads that start inside it."""

import os
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from flopcal.harness.trace._trace import lib
from tests.harness.trace.support import Worker, block, exact, measure


def run_threads(count, target, *arguments):
    threads = [threading.Thread(target=target, args=arguments) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_four_python_threads_measure_four_times_one():
    values = np.linspace(-3, 3, 5000)
    assert exact(run_threads, 4, np.sin, values) == 4 * exact(np.sin, values)


def test_threads_of_threads_are_followed(programs):
    assert exact(run_threads, 3, programs.add_on_threads, 5, 100) == 1500


def test_two_blas_threads_measure_what_one_does():
    matrix = np.random.default_rng(0).standard_normal((512, 512))
    counts = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            matrix @ matrix  # the pool now exists
            counts.append(exact(np.matmul, matrix, matrix))
    assert counts[0] >= 2 * 512**3
    assert counts[1] == pytest.approx(counts[0], rel=0.001)


def test_a_waiting_pool_is_adopted_and_let_go(programs):
    with Worker() as pool:
        assert not pool.call(lib.trace_inside)
        for _ in range(3):
            assert exact(lambda: pool.call(programs.add, 77)) == 77
            assert not pool.call(lib.trace_inside)


def test_a_spinning_worker_is_adopted(programs):
    worker = threading.Thread(target=programs.spin_for_orders)
    worker.start()
    try:
        for count in range(1, 6):
            programs.give_order(1000)
            assert exact(programs.give_order, count) == count
    finally:
        programs.give_order(-1)
        worker.join()


def test_a_thread_that_blocks_all_signals_is_adopted(programs):
    with Worker() as pool:
        pool.call(programs.block_signals, 0)
        assert exact(lambda: pool.call(programs.add, 77)) == 77


def test_a_thread_out_of_reach_is_flagged_only_if_it_runs(programs):
    with Worker() as pool:
        pool.call(programs.block_signals, 1)
        pool.wait_for_sleep()
        assert exact(programs.add, 5) == 5
        assert "could not adopt" in measure(lambda: pool.call(programs.add, 77)).caveats[0]


@pytest.mark.parametrize("call", [b"nanosleep", b"poll", b"select", b"epoll_wait", b"futex", b"sigtimedwait"])
def test_adoption_does_not_wake_a_sleeping_thread(programs, call):
    def sleep_then_work():
        result = programs.sleep_in(call, 150)
        programs.add(9)
        return result

    with Worker() as pool:
        future = pool.submit(sleep_then_work)
        pool.wait_for_sleep()
        with block() as session:
            still_asleep = not future.done()
            assert future.result() == 0
    assert session.reading().caveats == ()
    assert session.reading().flops == 9 or not still_asleep


def test_a_thread_held_up_in_the_kernel_is_adopted_when_it_comes_out(script):
    script("""
        source, sink = os.pipe()
        with Worker() as pool:
            future = pool.submit(lambda: (programs.sleep_deeply(source), programs.add(9)))
            time.sleep(0.05)
            reading = measure(lambda: (os.write(sink, b"."), future.result()))
        assert reading.flops == 9
        assert all("hild process" in caveat for caveat in reading.caveats), reading.caveats
    """)


def test_adoption_does_not_cut_a_write_short():
    data, (source, sink) = bytes(1 << 20), os.pipe()
    with Worker() as pool, os.fdopen(source, "rb") as reader:
        future = pool.submit(os.write, sink, data)
        future.add_done_callback(lambda _: os.close(sink))
        pool.wait_for_sleep()
        measure(lambda: None)
        assert len(reader.read()) == future.result() == len(data)


def test_setuid_still_reaches_every_thread(script):
    script("""
        with Worker() as pool:
            pool.call(int)
            assert exact(os.setuid, os.getuid()) == 0
            os.setuid(os.getuid())
    """)


def test_64_threads_fit_in_4_gigabytes(script):
    script("""
        import resource, threading
        import numpy
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        barrier = threading.Barrier(64)
        def work():
            programs.add(10)
            barrier.wait()
        def together():
            threads = [threading.Thread(target=work) for _ in range(64)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
        assert [exact(together), exact(together)] == [640, 640]
        assert exact(lambda: [programs.add_on_threads(2, 10) for _ in range(200)]) == 4000
    """, env={"OPENBLAS_NUM_THREADS": "2", "MALLOC_ARENA_MAX": "16"})  # fmt: skip


def test_threads_with_no_room_for_a_cache_run_and_are_flagged(script):
    script("""
        import resource
        exact(int)
        with Worker() as pool:
            assert programs.add_on_threads(1, 10) == 1  # libc keeps its stack for the next thread
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            limit = pages * resource.getpagesize() + (4 << 20)
            resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            assert "could not adopt" in measure(pool.call, programs.add, 10).caveats[0]
        with block() as session:
            assert programs.add_on_threads(1, 10) == 1
        assert "could not adopt" in session.reading().caveats[0]
    """)


def test_threads_that_cannot_be_listed_are_flagged(script):
    script("""
        import resource
        exact(int)
        with Worker() as pool:
            resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
            assert "could not adopt" in measure(pool.call, programs.add, 10).caveats[0]
    """)


def test_blocks_on_two_threads_say_that_they_see_each_other(programs):
    barrier = threading.Barrier(2)

    def work(count):
        with block() as session:
            barrier.wait()
            programs.add(count)
            barrier.wait()
        return session.reading()

    with Worker() as pool:
        future = pool.submit(work, 40)
        first, second = work(3), future.result()
    assert first.flops == second.flops == 43
    assert "40 of these FLOPs" in first.caveats[0]
    assert "3 of these FLOPs" in second.caveats[0]


def test_a_block_on_a_thread_started_from_another_block_is_plain_nesting(programs):
    inner = []
    assert exact(run_threads, 1, lambda: inner.append(exact(programs.add, 8))) == 8
    assert inner == [8]


def test_counts_stay_exact_while_threads_come_and_go(programs):
    done = threading.Event()

    def churn():
        while not done.is_set():
            programs.add_on_threads(3, 0)

    with Worker() as first, Worker() as second:
        churning = [first.submit(churn), second.submit(churn)]
        try:
            counts = {exact(programs.add_on_threads, 2, 50) for _ in range(60)}
        finally:
            done.set()
    assert counts == {100}
    assert [future.result() for future in churning] == [None, None]
