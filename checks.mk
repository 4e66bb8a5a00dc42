# Checks beyond `make test`. `make check` runs each kind once, in a cheap form, and CI runs that.
# FULL=1 gives a check its exhaustive form, and `make check-full` runs those forms.

FULL := $(NDARRAY_TEST_FULL)
export NDARRAY_TEST_FULL := $(FULL)
# A folder with files that MXNet itself wrote, which are not ours to distribute: see tests/scripts/api.sh.
MXNET_FILES ?=
# More folders of exported models: see tests/python/graphs/converted.py.
MXNET_MODELS ?=
# The source of MXNet 1.9.1, and the branch v1 of d2l-ai/d2l-zh, for test-mxnet-suite and test-tutorials.
MXNET_SOURCE ?= $(error Give MXNET_SOURCE, a checkout of MXNet 1.9.1)
D2L_SOURCE ?= $(error Give D2L_SOURCE, a checkout of the branch v1 of d2l-ai/d2l-zh)
DATA ?= /usr/share/datasets/fashion-mnist
VENV ?= $(BUILD)/venv
MODELS ?= $(BUILD)/models
GPT2 ?= $(MODELS)/distilgpt2
LLAMA ?= $(MODELS)/smollm2
RESNET ?= $(MODELS)/resnet18
MINILM ?= $(MODELS)/minilm.onnx
# Debian's PyTorch is for its own Python, and a tenth the size of PyPI's.
TORCH_PYTHON ?= /usr/bin/python3

C_FILES := $(shell find include src data mpi python tools demos bench scripts tests -name '*.[ch]' -o -name '*.cl' -o -name '*.cpp')
TIDIED := $(filter-out tests/programs/goto_% tests/programs/missing_%,$(filter %.c,$(C_FILES)))
STAGE := $(abspath $(BUILD))/stage
CONTEXTS := cpu:0 $(if $(FULL),gpu:0)

# The longest come first, so that under -j the linter's many short jobs fill the end.
CHECKS := coverage test-thread test-pocl test-oclgrind test-fuzz test-demo oracle test-pretrained test-llama test-onnx test-graphs test-data test-python test-parallel test-api test-ndinfo \
          test-targets test-bundle test-install test-package test-printing test-locale test-docs lint
FULL_CHECKS := test-intel test-faults coverage test-thread test-long test-oclgrind test-aarch64 test-rusticl test-demo \
               $(addprefix oracle-,mxnet-gpu jax-gpu torch-gpu models scripts transforms) \
               test-pocl-64 test-pretrained test-llama test-perplexity test-onnx test-graphs test-data test-python test-python-url test-parallel test-api test-ndinfo test-tarball test-clone check-targets test-bundle lint
DRIVER_CHECKS := $(addprefix test-,oclgrind intel rusticl pocl-64 pocl)
EVERY_CHECK := $(sort $(CHECKS) $(FULL_CHECKS) $(DRIVER_CHECKS) test-address test-mxnet-suite test-tutorials)

.PHONY: test-drivers check check-full check-deps check-full-deps drivers fetch format interface reference bench models stage \
        warnings $(EVERY_CHECK)

# Tests keep their kernels out of the user's cache, and never see the user's tunings. PoCL would
# compile each kernel again for each size of work-group; the demos' full form lets it, as users' runs do.
test $(EVERY_CHECK): export NDARRAY_CACHE_DIR ?= $(abspath $(BUILD))/cache
$(EVERY_CHECK): export NDARRAY_QUIET = 1
$(filter-out $(if $(FULL),test-demo),$(EVERY_CHECK)): export POCL_WORK_GROUP_SPECIALIZATION = 0

# The checks share the cores, so each runs one test at a time, and the peers' idle threads must not spin. What they
# need is made first, since make would put a check that has to wait for it at the back of the queue.
SHARING_CORES := OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 NDARRAY_TEST_JOBS=1

check: all fetch $(BUILD)/tests/run ## run the checks that CI adds to `make test`
	$(SHARING_CORES) $(MAKE) $(CHECKS)

# PoCL goes first, on every core, since later checks find their kernels in the cache that it fills.
check-full: all fetch drivers ## run the exhaustive forms, which CI leaves out
	$(MAKE) FULL=1 test-pocl
	$(SHARING_CORES) $(MAKE) FULL=1 $(FULL_CHECKS)

fetch: models $(MINILM) compilers $(VENV)/linters.ok $(VENV)/peers.ok $(VENV)/onnx.ok $(VENV)/pictures.ok $(VENV)-mxnet/ok $(VENV)-models/ok ## download what `make check` uses

check-deps: ## install the packages that `make check` needs
	@scripts/deps.sh build test demo mpi check python wheel

check-full-deps: ## install those, and the ones that `make check-full` needs
	@scripts/deps.sh build test demo mpi check python wheel full

$(VENV)/bin/pip:
	python3 -m venv $(VENV)

$(VENV)/%.ok: tests/python/%.txt | $(VENV)/bin/pip
	flock $(VENV) $(VENV)/bin/pip install --quiet --no-compile -r $<
	touch $@

# MXNet needs an older NumPy than JAX does, so it has an environment of its own.
$(VENV)-mxnet/ok: tests/python/mxnet.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	touch $@

# It builds on Debian's PyTorch. That calls itself an alpha version, so peft would ask for PyPI's.
$(VENV)-models/ok: tests/python/models.txt
	$(TORCH_PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	$(@D)/bin/pip install --quiet --no-compile --no-deps peft==0.12.0
	touch $@

models: ## download distilgpt2, SmolLM2 and ResNet-18 from Hugging Face, into MODELS
	scripts/fetch_model.sh distilbert/distilgpt2 $(GPT2)
	scripts/fetch_model.sh HuggingFaceTB/SmolLM2-135M-Instruct $(LLAMA)
	scripts/fetch_model.sh timm/resnet18.a1_in1k $(RESNET)

$(MINILM):
	@mkdir -p $(@D)
	curl --fail --silent --show-error --location --retry 3 --output $@ \
	    $${HF_ENDPOINT:-https://huggingface.co}/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx

$(MODELS)/from-mxnet/ok: tests/python/graphs/write_mxnet.py | $(VENV)-mxnet/ok
	$(VENV)-mxnet/bin/python $< $(@D)
	touch $@

$(MODELS)/from-pytorch/ok: tests/python/graphs/write_pytorch.py | $(VENV)/bench.ok
	PYTHONPATH=tests/python $(VENV)/bin/python -m graphs.write_pytorch $(@D)
	touch $@

$(LLAMA)-f32.gguf $(LLAMA)-bf16.gguf: $(LLAMA)-%.gguf: tests/python/write_gguf.py | models $(VENV)-models/ok
	$(VENV)-models/bin/python $< $(LLAMA) $* $@

QUANTISED_LLAMAS := $(patsubst %,$(LLAMA)-%.gguf,q8_0 q4_0 q4_k_m)
$(QUANTISED_LLAMAS): $(LLAMA)-%.gguf: $(LLAMA)-f32.gguf | $(VENV)/llama_cpp.ok
	$(VENV)/bin/python tests/python/against_llama_cpp.py quantise $< $* $@

# These are unpacked, not installed, so that no other program sees them. Rusticl needs another libclc.
drivers: $(BUILD)/drivers/rusticl/ok $(if $(IS_X86_64),$(BUILD)/drivers/intel/ok) ## fetch Mesa's rusticl and Intel's CPU runtime, for test-drivers

$(BUILD)/drivers/rusticl/ok: PACKAGE := mesa-opencl-icd
$(BUILD)/drivers/ocloc/ok: PACKAGE := intel-opencl-icd
$(BUILD)/drivers/libclc/ok: PACKAGE := libclc-19
$(addprefix $(BUILD)/drivers/,rusticl/ok ocloc/ok libclc/ok):
	mkdir -p $(@D)
	cd $(@D) && apt-get download -qq $(PACKAGE) && dpkg -x $(PACKAGE)_*.deb . && rm $(PACKAGE)_*.deb
	touch $@

$(BUILD)/drivers/intel/ok: tests/python/intel.txt | $(VENV)/bin/pip
	flock $(VENV) $(VENV)/bin/pip install --quiet --no-compile --ignore-installed --no-warn-script-location --prefix $(@D) -r $<
	touch $@

format: $(VENV)/linters.ok ## format all C, OpenCL and Python
	clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet

lint: $(TIDIED:%=$(BUILD)/$(if $(FULL),tidy,tidy-shallow)/%.ok) $(OBJECTS) $(REPL_OBJECTS) $(VENV)/linters.ok ## clang-format, clang-tidy, ruff, mypy and the layer rule
	clang-format --dry-run -Werror $(C_FILES)
	scripts/check_layers.sh $(BUILD)
	$(VENV)/bin/ruff format --check --quiet
	$(VENV)/bin/ruff check --quiet
	$(VENV)/bin/mypy

# clang-tidy also reports clang's own warnings, as errors. Most of its time goes to the static analyser, whose
# shallow mode follows fewer paths and enters only the smallest functions.
define tidy_rule
$(BUILD)/$(1)/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) $(SCHEMAS)
	@mkdir -p $$(@D)
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy --quiet $$< -- $$(LIBRARY_FLAGS) $$(MPI_FLAGS) $$(PYTHON_FLAGS) -Itests -Idemos/repl \
	    -Xclang -analyzer-config -Xclang mode=$(2) 2> $$@.log || { cat $$@.log; exit 1; }
	@touch $$@
endef
$(eval $(call tidy_rule,tidy,deep))
$(eval $(call tidy_rule,tidy-shallow,shallow))

STRICT := CFLAGS=-O2 UNROLLING= EXTRA_FLAGS=-Werror all benchmarks

warnings: ## build the source with gcc and with clang, under -Werror
	$(MAKE) CC=gcc BUILD=$(BUILD)/gcc $(STRICT)
	$(MAKE) CC=clang BUILD=$(BUILD)/clang $(STRICT)

# Between them these two do all that `warnings` does, so `check-full` need not build twice more.
test-tarball: dist ## build the tarball with gcc and -Werror, install it, and train against that
	+tests/scripts/outside.sh $(BUILD)/$(DIST).tar.gz $(DATA) CC=gcc $(STRICT)

test-clone: ## the same for a clone of the last commit, with clang
	+tests/scripts/outside.sh clone $(DATA) CC=clang $(STRICT)

test-package: dist $(LIBRARIES) $(MPI_LIBRARIES) $(PROGRAMS) ## the same with no new build, and check the tarball's list of files
	tests/scripts/tarball.sh $(BUILD)/$(DIST).tar.gz
	+tests/scripts/outside.sh here $(DATA) BUILD=$(BUILD)

stage: $(LIBRARIES) $(MPI_LIBRARIES) $(PROGRAMS)
	rm -rf $(STAGE)
	$(MAKE) install PREFIX=$(STAGE) LDCONFIG=true

test-install: stage ## check the installed headers, libraries and ndarray.pc
	tests/scripts/install.sh $(STAGE)

interface: $(BUILD)/interface.txt ## add new declarations to the list of released ones
	@! grep -vxFf $< tests/released/interface.txt || { echo 'These were released, and must stay.'; exit 1; }
	cp $< tests/released/interface.txt

test-api: stage ## run the programs of tests/api, and load MXNet's own files from MXNET_FILES
	tests/scripts/api.sh $(STAGE) $(DATA) $(MXNET_FILES)

reference: $(BUILD)/scripts/reference ## generate docs/operators.md from the registry
	$< > docs/operators.md

test-docs: stage $(BUILD)/scripts/reference ## compile and run the C in the manual
	tests/scripts/reference.sh $(STAGE) $(BUILD)/scripts/reference
	tests/scripts/docs.sh $(STAGE) README.md docs/*.md

test-demo: $(DEMOS) ## train the demos, and check their results, flags and checkpoints
	tests/scripts/demo.sh $(BUILD)/demos $(DATA)
	tests/scripts/networks.sh $(BUILD)/demos $(DATA)

test-pretrained: $(DEMOS) models $(VENV)-models/ok ## compare the gpt2 and classify demos with transformers and timm
	$(VENV)-models/bin/python tests/python/pretrained.py $(BUILD)/demos $(GPT2) $(RESNET) --ctx $(CONTEXTS)
	tests/scripts/pretrained.sh $(BUILD)/demos $(GPT2) $(RESNET)

test-llama: $(DEMOS) $(BUILD)/ndrepl $(LLAMA)-bf16.gguf ## compare the llama demo with transformers and peft, and block formats with the gguf package
	$(VENV)-models/bin/python tests/python/llama.py $(BUILD) $(LLAMA) --ctx $(CONTEXTS)
	tests/scripts/llama.sh $(BUILD)/demos/llama $(LLAMA)

test-perplexity: $(DEMOS) $(QUANTISED_LLAMAS) ## compare the perplexity of quantised files with llama.cpp's
	$(VENV)/bin/python tests/python/against_llama_cpp.py perplexity $(BUILD)/demos/llama $(QUANTISED_LLAMAS)

GRAPHS := PYTHONPATH=tests/python $(VENV)/bin/python -m graphs

test-onnx: $(BUILD)/libndarray.so $(VENV)/onnx.ok ## print the score on ONNX's own tests of operators, and run each of ours, exported, in ONNX Runtime
	$(GRAPHS).node_tests $< --ctx $(CONTEXTS)
	$(GRAPHS).operators $< $(if $(FULL),--trials 24)

test-graphs: $(DEMOS) $(PROGRAMS) $(VENV)/onnx.ok $(MINILM) $(MODELS)/from-mxnet/ok $(if $(FULL),$(MODELS)/from-pytorch/ok) ## compare imported, converted and exported models with ONNX Runtime, MXNet and PyTorch
	tests/scripts/ndmodel.sh $(BUILD)/ndmodel $(MODELS)/from-mxnet
	$(GRAPHS).pretrained $(BUILD)/libndarray.so $(MINILM) --ctx $(CONTEXTS) $(if $(FULL),--exported $(MODELS)/from-pytorch)
	$(GRAPHS).converted $(BUILD)/ndmodel $(MODELS)/from-mxnet $(MXNET_MODELS) --ctx $(CONTEXTS)
	$(GRAPHS).demos $(BUILD) --data $(DATA)

DATA_DRIVER := $(BUILD)/tests/data_driver

$(DATA_DRIVER): tests/programs/data_driver.c $(BUILD)/libndarray-data.so
	@mkdir -p $(@D)
	$(LINK) $(PUBLIC_FLAGS) $< -L$(BUILD) -lndarray-data -lndarray -Wl,-rpath,'$$ORIGIN/..' -o $@

test-data: $(DATA_DRIVER) $(DEMOS) models $(VENV)/pictures.ok $(VENV)-mxnet/ok ## compare pictures, logs, RecordIO and layers with their peers, and run finetune and diffusion
	$(VENV)/bin/python tests/python/data/against_pillow.py $<
	$(VENV)/bin/python tests/python/data/in_tensorboard.py $<
	$(VENV)-mxnet/bin/python tests/python/data/from_im2rec.py $<
	$(TORCH_PYTHON) tests/python/data/layers_in_torch.py $<
	$(VENV)/bin/python tests/python/data/demos.py $(BUILD)/demos $(RESNET) $(DATA) $(if $(FULL),--full)

PACKAGE_TESTS := tests/python/package
PYTHON_INSTALL = tests/scripts/python.sh $(PYTHON) $(1) $(DATA) $(abspath $(VENV))/bin/mypy
WITH_PACKAGE := PYTHONPATH=$(abspath $(BUILD))/site
.PHONY: site

# The package for the peers' environments, which between them have NumPy 1 and 2.
site: wheel
	rm -rf $(BUILD)/site
	$(PYTHON) -m zipfile --extract $(BUILD)/dist/*.whl $(BUILD)/site

$(VENV)-mxnet/judges.ok: $(PACKAGE_TESTS)/judges.txt $(VENV)-mxnet/ok
	$(@D)/bin/pip install --quiet --no-compile -r $<
	touch $@

test-python: site $(VENV)/linters.ok $(VENV)-mxnet/ok ## install the Python package's wheel, test it, and compare it with MXNet
	$(call PYTHON_INSTALL,$(abspath $(BUILD))/dist/*.whl)
	$(WITH_PACKAGE) $(VENV)-mxnet/bin/python $(PACKAGE_TESTS)/beside_mxnet.py
	$(WITH_PACKAGE) $(TORCH_PYTHON) $(PACKAGE_TESTS)/with_torch.py

test-python-url: $(VENV)/linters.ok ## the same from a git URL of the last commit
	$(call PYTHON_INSTALL,git+file://$(CURDIR))

test-mxnet-suite: site $(VENV)-mxnet/judges.ok ## print the package's score on MXNet's own unit tests, from MXNET_SOURCE
	$(WITH_PACKAGE) $(VENV)-mxnet/bin/python $(PACKAGE_TESTS)/mxnet_suite.py $(MXNET_SOURCE) $(BUILD)/mxnet_results.json $(ARGS)

test-tutorials: site $(VENV)-mxnet/judges.ok ## run Gluon's crash course and Dive into Deep Learning, from MXNET_SOURCE and D2L_SOURCE
	$(WITH_PACKAGE) $(VENV)-mxnet/bin/python $(PACKAGE_TESTS)/tutorials.py $(MXNET_SOURCE) $(D2L_SOURCE) $(ARGS)

test-parallel: stage $(BUILD)/demos/data_parallel $(if $(FULL),drivers) ## train on two devices and on several ranks, and kill one
	tests/scripts/parallel.sh $(STAGE) $(BUILD) $(DATA)

test-locale: $(BUILD)/tests/run ## read and write tables in a locale with a decimal comma
	tests/scripts/locale.sh $<

test-printing: $(BUILD)/libndarray.so $(VENV)/peers.ok ## compare printed arrays with NumPy's
	$(VENV)/bin/python tests/python/printing.py $<

ORACLES := $(foreach peer,mxnet jax torch,oracle-$(peer)-gpu oracle-$(peer)-cpu) oracle-models oracle-scripts oracle-files oracle-transforms
.PHONY: $(ORACLES)

oracle: $(if $(FULL),$(ORACLES),$(filter-out %-gpu,$(ORACLES))) ## compare operators, files, ndrepl and whole models with MXNet 1.9.1, PyTorch, JAX and NumPy

oracle-mxnet-cpu oracle-mxnet-gpu: oracle-mxnet-%: $(BUILD)/libndarray.so $(VENV)-mxnet/ok
	$(VENV)-mxnet/bin/python tests/python/against_mxnet.py $< --ctx $*:0 $(ARGS)

oracle-jax-cpu oracle-jax-gpu: oracle-jax-%: $(BUILD)/libndarray.so $(VENV)/peers.ok
	$(VENV)/bin/python tests/python/against_jax.py $< --ctx $*:0 $(ARGS)

oracle-torch-cpu oracle-torch-gpu: oracle-torch-%: $(BUILD)/libndarray.so
	$(TORCH_PYTHON) tests/python/against_torch.py $< --ctx $*:0 $(ARGS)

oracle-models: $(BUILD)/libndarray.so $(BUILD)/ndrepl
	$(TORCH_PYTHON) tests/python/models.py $^ --data $(DATA) --ctx $(CONTEXTS)

oracle-transforms: $(BUILD)/ndrepl $(VENV)/peers.ok
	$(VENV)/bin/python tests/python/nested_transforms.py $< --ctx $(CONTEXTS) $(if $(FULL),--triples 60)

oracle-files: $(BUILD)/libndarray.so $(VENV)/peers.ok $(VENV)-mxnet/ok
	$(VENV)/bin/python tests/python/files_in_numpy.py $<
	$(VENV)-mxnet/bin/python tests/python/files_in_mxnet.py $<

oracle-scripts: $(BUILD)/ndrepl $(VENV)-mxnet/ok
	$(VENV)-mxnet/bin/python tests/python/tutorials.py $< tests/repl/tutorials/*.py tests/repl/acceptance/*.py --ctx $(CONTEXTS)

# Instrumented, the vector loops would take minutes to compile with their usual inlining and flags.
SANITIZED = BUILD=$(BUILD)/$(1) CFLAGS='-O1 -g1 -fno-omit-frame-pointer' EXTRA_FLAGS='$(2)' VECTOR_FLAGS=-DSPECIALISED=static \
            $(BUILD)/$(1)/tests/run $(BUILD)/$(1)/ndrepl
.PHONY: address-build thread-build

address-build:
	$(MAKE) $(call SANITIZED,address,-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all --coverage)

# A race does not depend on the width of a vector.
thread-build:
	$(MAKE) WIDTHS=128 $(call SANITIZED,thread,-fsanitize=thread)

# gcc 12's leak checker misreads glibc's records of dynamic TLS, and crashes, unless it ignores them.
# LLVM replaces a thread's signal stack, which ASan would then take for its own.
UNDER_ADDRESS := ASAN_OPTIONS=allocator_may_return_null=1:intercept_tls_get_addr=0:use_sigaltstack=0 \
                 LSAN_OPTIONS=suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0
UNDER_THREAD := TSAN_OPTIONS='suppressions=$(CURDIR)/tests/races.supp halt_on_error=1 atexit_sleep_ms=0 allocator_may_return_null=1'

# What the cheap forms take: for ASan, the tests that reach the OpenCL back end's own code, beside all of the CPU's;
# for TSan, the tests in which threads meet.
OPENCL_SAMPLE := tests/conformance tests/faults/sweeps.c tests/train/bad_gradients.c \
                 $(addprefix tests/opencl/,counters devices doubts kernels memory products routes sharing transfers user_kernels)
THREAD_SAMPLE := tests/engine tests/cpu/team.c tests/endurance/threads.c tests/opencl/transfers.c tests/opencl/doubts.c tests/train/replicas.c \
                 tests/train/loader.c tests/train/callback_loader.c tests/io/profiler.c tests/world

test-address: address-build ## run the tests under ASan and UBSan, with NaN in every new buffer
	find $(BUILD)/address -name '*.gcda' -delete
	NDARRAY_TEST_STAGE=cpu NDARRAY_FILL_NAN=1 $(UNDER_ADDRESS) $(BUILD)/address/tests/run
	NDARRAY_TEST_STAGE=opencl NDARRAY_FILL_NAN=1 $(UNDER_ADDRESS) $(BUILD)/address/tests/run $(if $(FULL),,$(OPENCL_SAMPLE))

coverage: test-address ## the share of the library's lines that those tests ran; less than 90% fails
	scripts/coverage.sh $(BUILD)/address 90

test-thread: thread-build ## run the tests of threads under ThreadSanitizer
	$(UNDER_THREAD) $(BUILD)/thread/tests/run $(if $(FULL),,$(THREAD_SAMPLE))

# Its counts of lines go elsewhere, since `make coverage` may be running beside it.
test-faults: export NDARRAY_TEST_COUNTS = $(abspath $(BUILD))/faults.txt
test-faults: address-build ## inject every fault and hostile argument under ASan, where `make test` takes a sample
	rm -f $$NDARRAY_TEST_COUNTS
	GCOV_PREFIX=$(abspath $(BUILD))/faults-coverage NDARRAY_TEST_THOROUGH=1 $(UNDER_ADDRESS) \
	    $(BUILD)/address/tests/run tests/calls tests/faults
	awk -F '\t' '{ sums[$$1] += $$2 } END { for (what in sums) print sums[what], what }' $$NDARRAY_TEST_COUNTS

test-long: $(BUILD)/tests/run $(BUILD)/ndrepl ## a million steps, 200 exits of each kind, and arrays past 2^31 elements
	NDARRAY_TEST_THOROUGH=1 NDARRAY_TEST_HUGE=1 $< tests/endurance

ARM_ROOT := $(abspath $(BUILD))/aarch64-root

$(ARM_ROOT)/ok:
	scripts/fetch_aarch64.sh $(@D)
	touch $@

test-aarch64: $(ARM_ROOT)/ok ## build for 64-bit Arm with -Werror, and run the CPU's tests under qemu-user
	PKG_CONFIG_LIBDIR=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) \
	$(MAKE) BUILD=$(BUILD)/aarch64 CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' CFLAGS=-O2 EXTRA_FLAGS=-Werror MPI= \
	    LD=aarch64-linux-gnu-ld OBJCOPY=aarch64-linux-gnu-objcopy $(BUILD)/aarch64/tests/run $(BUILD)/aarch64/ndrepl
	tests/scripts/aarch64.sh $(BUILD)/aarch64 $(ARM_ROOT) $(ARGS)

FUZZ_TARGETS := calls shell params idx npy npz safetensors gguf tokenizer vocabulary csv checkpoint cache onnx symbol records picture
FUZZ_SECONDS ?= 600
FUZZ_OBJECTS = $(patsubst %,$(BUILD)/tests/fuzz/%.o,entry $(1))
STAGE_OBJECTS := $(filter $(addprefix $(BUILD)/tests/calls/,stage.o props.o draw_%),$(TEST_OBJECTS)) $(BUILD)/public_functions.o
.PHONY: fuzzers fuzz test-fuzz $(FUZZ_TARGETS:%=fuzz-%)

$(BUILD)/tests/fuzz/library: $(call FUZZ_OBJECTS,library models pictures readers sequences tokenizers) $(STAGE_OBJECTS) $(OBJECTS) \
                             $(DATA_OBJECTS) $(BUILD)/tests/io/gguf_builder.o $(BUILD)/tests/models/builder.o
	$(LINK) -fsanitize=fuzzer $^ $(LIBS) $(DATA_LIBS) -o $@

$(BUILD)/tests/fuzz/shell: $(call FUZZ_OBJECTS,shell) $(filter-out %/main.o,$(REPL_OBJECTS)) $(BUILD)/libndarray.so
	$(LINK) -fsanitize=fuzzer $(call WRAPS,$(BUILD)/tests/fuzz/shell.o) $(filter %.o,$^) -L$(BUILD) -lndarray -ledit -lm \
	    -Wl,-rpath,'$$ORIGIN/../..' -o $@

# The vector loops would take minutes to compile with the fuzzer's counters, and teach it nothing.
# This is also CI's build with clang, hence -Werror.
fuzzers:
	$(MAKE) CC=clang BUILD=$(BUILD)/fuzz CFLAGS='-O1 -gline-tables-only -fno-omit-frame-pointer' \
	    EXTRA_FLAGS='-Werror -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' \
	    VECTOR_FLAGS='-DSPECIALISED=static -Wno-pass-failed -fno-sanitize=undefined,fuzzer-no-link' \
	    $(BUILD)/fuzz/tests/fuzz/library $(BUILD)/fuzz/tests/fuzz/shell

fuzz: $(FUZZ_TARGETS:%=fuzz-%) ## run each libFuzzer target for FUZZ_SECONDS; fuzz-npy and the like run one

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: fuzzers
	tests/scripts/fuzz.sh $(BUILD)/fuzz $* -max_total_time=$(FUZZ_SECONDS)

# Leaks are looked for once, at the end, since a look after each input would take most of the time.
test-fuzz: fuzzers ## a short, seeded run of each
	for target in $(FUZZ_TARGETS); do \
	    CORPUS=corpus tests/scripts/fuzz.sh $(BUILD)/fuzz $$target -seed=1 -runs=5000 -detect_leaks=0 || exit 1; \
	done

test-drivers: $(DRIVER_CHECKS) ## test the OpenCL back end on five drivers; test-intel and the like run one

$(DRIVER_CHECKS): test-%: $(BUILD)/tests/run $(BUILD)/ndinfo $(BUILD)/ndrepl
	tests/scripts/drivers.sh $(BUILD) $*

TARGETS := gfx1030 gfx1100 gfx1201 gfx90a sm_75 sm_90 dg2 tgllp
OCLOC := $(abspath $(BUILD))/drivers/ocloc/usr
# Those that are installed come first.
WITH_COMPILERS = PATH="$$PATH:$(OCLOC)/bin:$$(echo $(abspath $(VENV))/lib/*/site-packages/nvidia/cuda_nvcc/bin)" \
                 LD_LIBRARY_PATH=$(OCLOC)/lib/x86_64-linux-gnu LIBCLC=$${LIBCLC:-$(abspath $(BUILD))/drivers/libclc/usr/lib/clc}
.PHONY: check-targets compilers

compilers: $(if $(IS_X86_64),$(BUILD)/drivers/ocloc/ok) $(BUILD)/drivers/libclc/ok $(VENV)/ptxas.ok ## fetch Intel's and NVIDIA's compilers and clang's OpenCL library, for check-targets

$(BUILD)/tests/targets/sources: $(BUILD)/tests/targets/sources.o $(BUILD)/tools/ndinfo/primitives.o $(OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

check-targets: $(TARGETS:%=target-%) ## compile every kind of kernel for eight GPUs; target-sm_90 and the like take one

target-%: $(BUILD)/tests/targets/sources
	$(WITH_COMPILERS) NDARRAY_QUIET=1 tests/targets/check.sh $< $*

test-targets: $(BUILD)/tests/targets/sources ## the same for one product and one attention
	for target in $(TARGETS); do $(WITH_COMPILERS) tests/targets/check.sh $< $$target sample || exit 1; done

test-bundle: bundle ## run the bundle from another folder
	tests/scripts/bundle.sh $(BUILD)/bundle

test-ndinfo: $(BUILD)/ndinfo ## check ndinfo's listing, and that --check and --tune notice wrong products
	tests/scripts/ndinfo.sh $<

BENCHES := bench-suite bench-transforms bench-layers bench-science bench-llama bench-calls bench-pretrained bench-graphs bench-pictures bench-python bench-files bench-ranks bench-opencl bench-engine bench-growth bench-demo bench-kernels bench-shell
.PHONY: $(BENCHES)

bench: ## time everything against its peers; each bench-* target is a part of it
	$(MAKE) -j1 $(BENCHES)

bench-suite: $(BUILD)/bench/suite/run $(VENV)/bench.ok ## networks and operators on the CPU; SUITE='--only lenet' passes flags
	$(VENV)/bin/python bench/suite.py $< $(SUITE)

bench-transforms: $(BUILD)/bench/suite/run $(VENV)/bench.ok ## nd_jit, nd_vmap and nd_hessian against jax.jit
	$(VENV)/bin/python bench/transforms.py $< $(SUITE)

bench-science: $(BUILD)/bench/suite/run $(VENV)/bench.ok ## linear algebra, 3-D convolution, einsum, CTC and Fourier transforms against PyTorch
	$(VENV)/bin/python bench/science.py $< $(SUITE)

bench-layers: $(BUILD)/bench/suite/run $(VENV)/bench.ok ## attention, norms and convolutions against eager and compiled PyTorch
	$(VENV)/bin/python bench/layers.py $< $(SUITE)

bench-llama: $(BUILD)/bench/pretrained $(BUILD)/bench/suite/run $(VENV)/bench.ok $(LLAMA)-bf16.gguf $(QUANTISED_LLAMAS) ## SmolLM2 against PyTorch and llama.cpp
	$(VENV)/bin/python bench/llama.py $< $(BUILD)/bench/suite/run $(LLAMA) $(SUITE)

bench-calls: $(BUILD)/bench/calls ## calls by name, against direct ones
	$<

bench-pretrained: $(BUILD)/bench/pretrained models $(VENV)/bench.ok ## GPT-2 and ResNet-18 against transformers and timm
	$(VENV)/bin/python bench/pretrained.py $< $(GPT2) $(RESNET) $(SUITE)

bench-graphs: $(BUILD)/bench/pretrained $(MINILM) $(MODELS)/from-pytorch/ok ## imported ResNets, a MobileNet and MiniLM against ONNX Runtime
	$(VENV)/bin/python bench/graphs.py $< $(patsubst %,$(MODELS)/from-pytorch/%.onnx,resnet18 resnet50 mobilenet) $(MINILM) $(SUITE)

bench-pictures: $(BUILD)/bench/pictures $(VENV)/bench.ok ## decoding and augmenting JPEG files, against torchvision's loader
	$(VENV)/bin/python bench/pictures.py $< $(SUITE)

bench-python: site $(VENV)/bench.ok $(VENV)-mxnet/ok ## the Python package against PyTorch and MXNet
	$(WITH_PACKAGE):bench $(VENV)/bin/python bench/python/front_end.py $(VENV)-mxnet/bin/python $(SUITE)

bench-files: $(BUILD)/bench/pretrained $(BUILD)/ndrepl $(VENV)/bench.ok ## loading 300 MB, against reading it
	$(VENV)/bin/python bench/files.py $< $(ARGS)

bench-ranks: $(BUILD)/demos/data_parallel $(VENV)/bench.ok ## LeNet on two ranks, against one and PyTorch's DDP
	$(VENV)/bin/python bench/ranks.py $< --data $(DATA)

bench-opencl: $(BUILD)/bench/suite/run $(BUILD)/ndinfo $(VENV)/bench.ok ## gpu(0) against CLBlast, the CPU, tinygrad and PyTorch
	DEV=CL $(VENV)/bin/python bench/opencl.py $< $(BUILD)/ndinfo $(ARGS)

bench-engine: $(BUILD)/bench/suite/run $(VENV)/bench.ok ## growth, peak memory, threads, and async against sync
	$(VENV)/bin/python bench/engine.py $<

bench-growth: $(BUILD)/bench/growth $(VENV)/bench.ok ## time and memory of lopsided problems, against PyTorch's
	$(VENV)/bin/python bench/growth.py $< $(ARGS)

bench-demo: $(BUILD)/demos/mlp $(VENV)/bench.ok ## epochs of the MLP demo; ARGS='--ctx gpu:0' passes flags
	$(VENV)/bin/python bench/mlp_epoch.py $< --data $(DATA) $(ARGS)

bench-kernels: $(BUILD)/bench/kernels $(VENV)/bench.ok ## single kernels, on the same ARGS
	$(VENV)/bin/python bench/single_kernels.py $< $(ARGS)

bench-shell: $(BUILD)/ndrepl $(VENV)/bench.ok ## ndrepl's start-up and loops
	$(VENV)/bin/python bench/shell.py $<
