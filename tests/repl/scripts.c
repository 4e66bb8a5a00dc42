/* The shell's ways of taking a script, and what it does that Python with MXNet does not. */
#include "repl/shell.h"

#include "base/memory.h"

TEST(a_script_comes_from_a_file_an_argument_or_a_pipe, ON_HOST) {
    const char *path = scratch_path("script.py");
    FILE *file = fopen(path, "w");
    fputs("x = 6\nprint(x * 7)\nx.shape", file);
    fclose(file);
    CHECK_OUTCOME(run_shell(ARGUMENTS(path), "", 0), 1,
                  "script.py:3:\n    x.shape\nAttributeError");
    CHECK_OUTCOME(run_shell(ARGUMENTS("-c", "print(6 * 7)"), "", 0), 0, "42\n");
    CHECK_OUTCOME(run_shell(ARGUMENTS("--ctx", "cpu"), "print(nd.ones(1))", 17), 0, "@cpu(0)>");
    CHECK_OUTCOME(run_code("print(1)\nexit(3)\nprint(2)"), 3, "1\n");
}

TEST(mistakes_on_the_command_line_are_explained, ON_HOST) {
    CHECK_OUTCOME(run_shell(ARGUMENTS("--help"), "", 0), 0, "--ctx DEVICE");
    CHECK_OUTCOME(run_shell(ARGUMENTS("--cpu"), "", 0), 2, "ndrepl --help");
    CHECK_OUTCOME(run_shell(ARGUMENTS("a.py", "b.py"), "", 0), 2, "one script");
    CHECK_OUTCOME(run_shell(ARGUMENTS(scratch_path("none.py")), "", 0), 1, "none.py: No such file");
    CHECK_OUTCOME(run_shell(ARGUMENTS("--ctx", "cpu:1", "-c", "1"), "", 0), 1, "no cpu(1)");
}

TEST(the_default_context_can_be_an_opencl_device, ON_OPENCL) {
    const char *code = "print(nd.array([1, 2]) * 2)\nwith cpu(0): print(nd.ones(1).context)";
    CHECK_OUTCOME(run_shell(ARGUMENTS("--ctx", "gpu:0", "-c", code), "", 0), 0,
                  "[2. 4.]\n<NDArray 2 @gpu(0)>\ncpu(0)\n");
}

static const char *const examples[][2] = {
    {"\xEF\xBB\xBFif 1:\r\n\tprint(1)\r\n\r\n\tprint(2)\r\n", "1\n2\n"},
    {"    x = 1\r    print(x)", "1\n"},
    {"if 1:\n\xC2\xA0\xC2\xA0print(\xC2\xA0'\xC2\xA0')", "\xC2\xA0\n"},
    {">>> for i in (1, 2):\n...     i * 10\n...\n10\n20\n>>> 'a'\n'a'\n", "10\n20\n'a'\n"},
    {"x = nd.arange(4)\nx[(x > 1).astype('bool')] = -1\nprint(x.tolist())",
     "[0.0, 1.0, -1.0, -1.0]"},
    {"print((nd.eye(2) @ nd.ones(2) * -3 // 2).tolist())", "[-2.0, -2.0]"},
    {"print(nd.array([2**62 + 1], dtype='int64').asscalar())", "4611686018427387905"},
    {"print(nd.random.split(nd.random.key(42))[0])", "(1832780943, 270669613)"},
    {"print(nd.random.uniform(key=nd.random.key(42)).asscalar())", "0.48870957"},
    {"a, b = nd.zeros(1), nd.zeros(1)\nnd.moments(nd.arange(3), out=[a, b])\nprint(a.item())",
     "1.0"},
    {"help(nd.concat)", "dim            The axis to join along."},
    {"help(nd.concat)", ">>> nd.concat(x, x, dim=0)\n\nIn C:\n  nd_concat(ND_LIST(x, x), 0)"},
    {"def f(a, *, b=2):\n  'Adds.'\nhelp(f)", "f(a, *, b=2)\n\nAdds."},
    {"print('logsumexp' in dir(nd.ones(1)), 'gamma' in dir(nd.random), dir())", "True True []"},
    {"l = train.loader(nd.arange(3), 2)\nfor x in l: break\nprint(len(l), [x.size for x in l], "
     "l.epoch)",
     "2 [2, 1] 2"},
    {"p = {}\ntrain.parameter(p, 'w', nd.ones(1))\nq = train.copy(p)\np['w'][:] = "
     "5\ntrain.assign(q, p)\nprint(q['w'].item(), train.schedule_linear(4, 1, 4), "
     "train.schedule_stepwise(4, 2, 1, 0.5))",
     "5.0 3.0 1.0"},
    {"l = train.loader(nd.arange(4), 2)\nprint(len(list(l)), l.epoch, l.position)", "2 1 0"},
    {"help(nd.lstm)", "nd.lstm(data, *weights, state=None"},
    {"%devices", "cpu(0): "},
    {"x = nd.ones(1024) + 1\nx.wait_to_read()\n%mem", "cpu(0)       4.0 KiB"},
    {"%time x = nd.ones(1024) + 1\n%mem", "s\n              in use"},
    {"%time x = nd.ones(1024) + 1\n%mem", "cpu(0)       4.0 KiB"},
    {"x = nd.arange(1024)\n%profile y = x.exp()", "Bytes\nnd_exp "},
    {"%profile 1\nf = '/no/such/trace'\ntry:\n  %profile f\nexcept Exception as e: print(e)",
     "/no/such/trace: cannot"},
    {"try:\n  %profile 1 / 0\nexcept ZeroDivisionError:\n  %profile nd.arange(999)",
     "\nnd_arange "},
    {"x = nd.ones(2)\nx.attach_grad()\nwith autograd.record():\n  y = x.exp()\n%tape y",
     "exp(%0): float32 (2,) @cpu(0), from nd_exp at <stdin>:4"},
    {"imshow(nd.array([[0, 1], [1, 0.5]]))", "  @@\n@@++\n"},
    {"plot([3, 3, 10], [0, 8, 8])", "         8 \u2524\u284F\u2809\u2809"},
};

REPEATED_TEST(a_script_prints_what_it_should, ON_HOST, COUNT_OF(examples)) {
    CHECK_OUTCOME(run_code(examples[test_repeat()][0]), 0, examples[test_repeat()][1]);
}

TEST(a_loop_over_a_loader_goes_on_from_a_checkpoint, ON_HOST) {
    static const char format[] =
        "w = nd.zeros(1)\n"
        "w.attach_grad()\n"
        "sgd = train.sgd([w], 1, momentum=0.5)\n"
        "loader = train.loader([nd.arange(1, 4), nd.ones(3)], 1)\n"
        "numbers = {'seen': 0, 'last': 0}\n"
        "state = ('%s', [w], sgd, loader, numbers)\n"
        "for resumes in (False, True):\n"
        "    if resumes: train.load_checkpoint(*state)\n"
        "    for x, y in loader:\n"
        "        with autograd.record(): (w * x).backward()\n"
        "        sgd.step()\n"
        "        numbers.update(seen=numbers['seen'] + 1, last=numbers['last'] + x.item() / 4)\n"
        "        if loader.position == 1: train.save_checkpoint(*state)\n"
        "    print(w.item(), numbers)";
    char code[1024];
    snprintf(code, sizeof code, format, scratch_path("run.params"));
    CHECK_OUTCOME(run_code(code), 0,
                  "-7.75 {'seen': 3, 'last': 1.5}\n-7.75 {'seen': 3, 'last': 1.5}");
}

static long peak_after(int rounds) {
    char code[512];
    snprintf(code, sizeof code,
             "def step(x):\n"
             "    halve = lambda: x * 0.5\n"
             "    try: [][0]\n"
             "    except IndexError: return nd.relu(halve()) + 1\n"
             "x = nd.zeros(4)\n"
             "for i in range(%d): x = step(x)\n"
             "print(x.sum().asscalar())",
             rounds);
    Outcome outcome = run_code(code);
    CHECK_OUTCOME(outcome, 0, "8.0");
    return outcome.peak_kilobytes;
}

/* AddressSanitizer would otherwise hold on to freed memory. One leaked value a round is 4 MB. */
TEST(a_long_loop_runs_in_flat_memory, ON_HOST) {
    setenv("ASAN_OPTIONS", "quarantine_size_mb=1:intercept_tls_get_addr=0", 1);
    ck_assert_int_lt(peak_after(55000) - peak_after(5000), 2000);
}

TEST(files_of_every_format_are_saved_and_loaded, ON_HOST) {
    char code[2048];
    snprintf(code, sizeof code,
             "p = '%s'\n"
             "d = {'a': nd.array([1, 2]), 'b': nd.array([3.5, 4])}\n"
             "for e in '.npz', '.safetensors', '.csv', '.tsv.gz':\n"
             "  nd.save(p + e, d, metadata={'k': 'v\\x00w'} if 'safe' in e else None)\n"
             "  print(nd.load(p + e, names='b')['b'].tolist(), end='')\n"
             "nd.save(p + '.npy', d['a'])\n"
             "print(nd.load(p + '.npy')[0].tolist(), nd.load_metadata(p + '.safetensors'))\n"
             "print(nd.load_array(p + '.csv', names=[1, 'a'], dtype='float64').tolist())\n"
             "nd.load(p + '.csv', header=False)",
             scratch_path("file"));
    CHECK_OUTCOME(run_code(code), 1,
                  "[3.5, 4.0][3.5, 4.0][3.5, 4.0][3.5, 4.0][1.0, 2.0] {'k': 'v\\x00w'}\n"
                  "[[3.5, 1.0], [4.0, 2.0]]\n");
    CHECK_OUTCOME(run_code(code), 1, "give header= or skip_lines=");
    snprintf(code, sizeof code, "nd.save('%s', nd.ones(1), metadata={'k': 'v'})",
             scratch_path("file.npz"));
    CHECK_OUTCOME(run_code(code), 1, "name it .safetensors, or leave out metadata=");
}

TEST(a_table_is_loaded_in_the_encoding_that_is_named, ON_HOST) {
    const char *path = scratch_path("latin.csv");
    FILE *file = fopen(path, "w");
    fputs("gr\366\337e\n1\n", file);
    fclose(file);
    char code[1024];
    snprintf(code, sizeof code,
             "p = '%s'\nprint(list(nd.load(p, encoding='cp1252')))\nnd.load_array(p)", path);
    CHECK_OUTCOME(run_code(code), 1, "['größe']\n");
    CHECK_OUTCOME(run_code(code), 1, "line 1 is not valid UTF-8; give encoding=\"CP1252\"");
}
