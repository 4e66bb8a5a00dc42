# `make help` lists the targets. Checks beyond `make test` are in checks.mk.

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
LDCONFIG ?= ldconfig
PYTHON ?= python3

version_part = $(shell sed -n 's/.*define ND_VERSION_$(1) //p' include/ndarray/types.h)
VERSION := $(call version_part,MAJOR).$(call version_part,MINOR).$(call version_part,PATCH)
SONAME := libndarray.so.0

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
PUBLIC_FLAGS := -std=c11 -D_GNU_SOURCE -Iinclude $(WARNINGS) $(CPPFLAGS)
# No contraction, so that fusing operators changes no bit; integer overflow wraps, as on devices.
LIBRARY_FLAGS := $(PUBLIC_FLAGS) -Isrc -isystem $(BUILD)/schemas -DCL_TARGET_OPENCL_VERSION=120 -fPIC -fvisibility=hidden -fno-plt -fno-semantic-interposition \
                 -ffp-contract=off -fwrapv -fno-math-errno -fno-trapping-math -fopenmp-simd \
                 -Wno-missing-field-initializers
LIBS := -luv -lsleef -lclblast -lOpenCL -lzip -ljansson -lprotobuf-c -lz -lm -ldl -pthread
COMPILE = $(CC) $(CFLAGS) $(EXTRA_FLAGS) -MMD -MP -c $< -o $@
LINK = $(CC) $(CFLAGS) $(EXTRA_FLAGS) $(LDFLAGS)

# The vector loops are built once for each width, and one set is chosen at run time.
IS_X86_64 := $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null || echo $$(uname -m)-))
WIDTHS ?= 128 $(if $(IS_X86_64),256 512)
LIBRARY_FLAGS += $(if $(filter 512,$(WIDTHS)),-DHAS_WIDE_VECTORS)
WIDTH_FLAGS_256 := -mavx2 -mfma -mf16c
WIDTH_FLAGS_512 := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mprefer-vector-width=512
IS_CLANG = $(findstring clang,$(shell $(CC) --version))
# clang would warn of each loop that it cannot vectorise, such as integer division. Only gcc needs
# telling to unroll, but it would then spill a product's sums. Tracking their variables for a
# debugger would take a fifth of their time to compile, so they get only line numbers.
VECTOR_FLAGS = -O3 $(if $(filter -g,$(CFLAGS)),-g1) $(if $(IS_CLANG),-Wno-pass-failed,$(if $(findstring product,$<),,$(UNROLLING)))
UNROLLING := -funroll-loops --param max-unroll-times=4
# gcc would clear each small struct with a string instruction, which is slow to start.
CLEARING_FLAGS = $(if $(IS_CLANG),,$(if $(IS_X86_64),-mstringop-strategy=libcall))

VECTOR_SOURCES := $(wildcard src/cpu/vector/*.c)
SOURCES := $(filter-out $(VECTOR_SOURCES),$(wildcard src/*/*.c src/*/*/*.c))
KERNEL_TEXTS := $(wildcard src/opencl/*/*.cl) $(wildcard src/device/*_math.h)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/kernel_texts.o $(BUILD)/schemas/onnx.pb-c.o \
           $(foreach bits,$(WIDTHS),$(VECTOR_SOURCES:%.c=$(BUILD)/%.$(bits).o))
DEMOS := $(patsubst %.c,$(BUILD)/%,$(wildcard demos/*.c))
DEMO_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard demos/common/*.c))
PRETRAINED_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard demos/pretrained/*.c))
PRETRAINED_LIBS := -lndarray-data -ljansson
DATA_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard data/*.c data/*/*.c)) $(BUILD)/schemas/event.pb-c.o
DATA_LIBS := -ljansson -lpcre2-8 -ljpeg -lpng -lexif -lprotobuf-c -lm
LIBRARIES := $(addprefix $(BUILD)/,libndarray.so libndarray.a libndarray-data.so libndarray-data.a)
REPL_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard demos/repl/*/*.c))
NDINFO_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tools/ndinfo/*.c))
PROGRAMS := $(BUILD)/ndrepl $(BUILD)/ndinfo $(BUILD)/ndmodel
BENCHMARKS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))
SUITE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/suite/*.c))
TEST_SOURCES := $(wildcard tests/*.c tests/*/*.c tests/*/*/*.c)
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/api/% tests/programs/% tests/fuzz/% tests/targets/%,$(TEST_SOURCES))) \
                $(BUILD)/public_functions.o

# libndarray-mpi is built if pkg-config knows this package. `make MPI=` leaves it out.
MPI ?= $(firstword $(foreach name,mpi-c ompi-c mpich,$(shell pkg-config --exists $(name) 2>/dev/null && echo $(name))))
MPI_FLAGS = $(if $(MPI),-DWITH_MPI $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI))))
MPI_LIBS = $(if $(MPI),$(shell pkg-config --libs $(MPI)))
MPI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard mpi/*.c))
MPI_LIBRARIES := $(if $(MPI),$(BUILD)/libndarray-mpi.so $(BUILD)/libndarray-mpi.a)

# Only the Python package asks for these.
PYTHON_FLAGS = -isystem $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_path('include'))")
PYTHON_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard python/extension/*.c))

# With `make -j deps test`, nothing may be compiled before the packages are there.
GOALS := $(or $(MAKECMDGOALS),all)
AFTER_DEPS := $(filter deps,$(GOALS))

.PHONY: all benchmarks bundle deps deps-mpi deps-python demo dist wheel test install install-mpi uninstall clean help
.DELETE_ON_ERROR:
.SECONDARY:

all: $(LIBRARIES) $(MPI_LIBRARIES) $(PROGRAMS) $(DEMOS) ## build the libraries, ndrepl, ndinfo, ndmodel and the demos

benchmarks: $(BENCHMARKS) $(BUILD)/bench/suite/run

deps: ## install the packages that the build, the tests and the demos need
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' scripts/deps.sh build test demo

deps-mpi: ## install Open MPI, for libndarray-mpi
	@scripts/deps.sh mpi

deps-python: ## install the packages that the Python package's build needs
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' scripts/deps.sh build wheel

demo: $(BUILD)/demos/mlp ## train a network on Fashion-MNIST; ARGS='--ctx gpu:0' passes flags
	$< $(ARGS)

test: $(BUILD)/tests/run $(BUILD)/ndrepl ## run the test suite; ARGS=tests/ops picks a folder or a file
	$< $(ARGS)

$(BUILD)/src/%.o: src/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) $(CLEARING_FLAGS)

define vector_rule
$(BUILD)/src/%.$(1).o: src/%.c | $(AFTER_DEPS)
	@mkdir -p $$(@D)
	$$(COMPILE) $$(LIBRARY_FLAGS) $$(VECTOR_FLAGS) -DVECTOR_BITS=$(1) $$(WIDTH_FLAGS_$(1))
endef
$(foreach bits,$(WIDTHS),$(eval $(call vector_rule,$(bits))))

$(BUILD)/kernel_texts.c: $(KERNEL_TEXTS) scripts/embed.sh
	@mkdir -p $(@D)
	scripts/embed.sh $(KERNEL_TEXTS) > $@

$(BUILD)/kernel_texts.o: $(BUILD)/kernel_texts.c | $(AFTER_DEPS)
	$(COMPILE) $(LIBRARY_FLAGS)

vpath %.proto src/models/onnx data/events
SCHEMAS := $(BUILD)/schemas/onnx.pb-c.h $(BUILD)/schemas/event.pb-c.h

$(BUILD)/schemas/%.pb-c.c $(BUILD)/schemas/%.pb-c.h: %.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/schemas/%.pb-c.o: $(BUILD)/schemas/%.pb-c.c
	$(COMPILE) $(LIBRARY_FLAGS)

$(filter $(BUILD)/src/models/onnx/% $(BUILD)/data/events/%,$(OBJECTS) $(DATA_OBJECTS)): $(SCHEMAS)

# Never unloaded: its threads live as long as the process.
$(BUILD)/libndarray.so.$(VERSION): src/dispatch/registry.ver $(OBJECTS)
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,-z,nodelete -Wl,-Bsymbolic-functions -Wl,--version-script=$< \
	    $(OBJECTS) $(LIBS) -o $@

$(BUILD)/libndarray-mpi.so.$(VERSION): $(MPI_OBJECTS) $(BUILD)/libndarray.so
	$(LINK) -shared -Wl,-soname,libndarray-mpi.so.0 -Wl,-z,nodelete $(MPI_OBJECTS) -L$(BUILD) -lndarray \
	    $(MPI_LIBS) -pthread -Wl,-rpath,'$$ORIGIN' -o $@

$(BUILD)/libndarray-data.so.$(VERSION): $(DATA_OBJECTS) $(BUILD)/libndarray.so
	$(LINK) -shared -Wl,-soname,libndarray-data.so.0 -Wl,-z,nodelete $(DATA_OBJECTS) -L$(BUILD) -lndarray \
	    $(DATA_LIBS) -Wl,-rpath,'$$ORIGIN' -o $@

$(BUILD)/%.so: $(BUILD)/%.so.$(VERSION)
	ln -sf $(<F) $@.0
	ln -sf $(@F).0 $@

# One object whose internal names are local, so that they cannot clash with a program's own.
$(BUILD)/libndarray.a: $(OBJECTS)
$(BUILD)/libndarray-mpi.a: $(MPI_OBJECTS)
$(BUILD)/libndarray-data.a: $(DATA_OBJECTS)
$(BUILD)/libndarray.a $(BUILD)/libndarray-mpi.a $(BUILD)/libndarray-data.a:
	$(LD) -r $^ -o $(@:.a=.o)
	$(OBJCOPY) --localize-hidden $(@:.a=.o)
	rm -f $@
	$(AR) rcs $@ $(@:.a=.o)

$(BUILD)/mpi/%.o: mpi/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(PUBLIC_FLAGS) $(MPI_FLAGS) -fPIC -fvisibility=hidden

$(BUILD)/data/%.o: data/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(PUBLIC_FLAGS) -isystem $(BUILD)/schemas -fPIC -fvisibility=hidden -fopenmp-simd -Wno-missing-field-initializers \
	    $(if $(IS_CLANG),-Wno-pass-failed)

$(BUILD)/python/%.o: python/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(PUBLIC_FLAGS) $(PYTHON_FLAGS) -fPIC -fvisibility=hidden -Wno-missing-field-initializers

# With the static libraries, whose names it keeps to itself, so that no installed copy can get mixed in.
$(BUILD)/python/_core.abi3.so: $(PYTHON_OBJECTS) $(BUILD)/libndarray-data.a $(BUILD)/libndarray.a
	$(LINK) -shared -Wl,-z,nodelete -Wl,--exclude-libs,ALL $^ $(LIBS) $(DATA_LIBS) -o $@

wheel: $(BUILD)/python/_core.abi3.so ## pack the Python package into BUILD/dist
	rm -rf $(BUILD)/wheel $(BUILD)/dist
	NDARRAY_BUILD=$(BUILD) MAKEFLAGS= $(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir $(BUILD)/dist .

$(BUILD)/demos/%.o: demos/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(PUBLIC_FLAGS)

$(DEMOS): %: %.o $(DEMO_OBJECTS) $(BUILD)/libndarray.so
	$(LINK) $(filter %.o,$^) -L$(BUILD) -lndarray $(DEMO_LIBS) -lm -Wl,-rpath,'$$ORIGIN/..' -o $@

$(BUILD)/demos/data_parallel.o: PUBLIC_FLAGS += $(MPI_FLAGS)
$(BUILD)/demos/data_parallel.o: $(if $(MPI),$(MPI_OBJECTS))
$(BUILD)/demos/data_parallel: $(MPI_LIBRARIES)
$(BUILD)/demos/data_parallel: DEMO_LIBS := $(if $(MPI),-lndarray-mpi $(MPI_LIBS))

USERS_OF_PRETRAINED := $(addprefix $(BUILD)/,demos/gpt2 demos/llama demos/classify bench/pretrained)
$(USERS_OF_PRETRAINED): $(PRETRAINED_OBJECTS) $(DEMO_OBJECTS) $(BUILD)/libndarray-data.so
$(USERS_OF_PRETRAINED): DEMO_LIBS := $(PRETRAINED_LIBS)

USERS_OF_PICTURES := $(addprefix $(BUILD)/,demos/lenet demos/finetune demos/diffusion bench/pictures)
$(USERS_OF_PICTURES): $(BUILD)/libndarray-data.so
$(USERS_OF_PICTURES): DEMO_LIBS := -lndarray-data

$(REPL_OBJECTS): PUBLIC_FLAGS += -Idemos/repl
$(BUILD)/tests/fuzz/shell.o: LIBRARY_FLAGS += -Idemos/repl

# With the static library, so that the one file runs wherever it is installed.
$(BUILD)/ndrepl: $(REPL_OBJECTS) $(BUILD)/libndarray.a
	$(LINK) $^ $(LIBS) -ledit -o $@

$(BUILD)/tools/%.o: tools/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS)

$(BUILD)/ndinfo: $(NDINFO_OBJECTS) $(OBJECTS)
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/ndmodel: $(BUILD)/tools/ndmodel.o $(BUILD)/libndarray.a
	$(LINK) $^ $(LIBS) -o $@

$(BENCHMARKS) $(BUILD)/scripts/reference: $(BUILD)/%: %.c $(BUILD)/libndarray.so
	@mkdir -p $(@D)
	$(LINK) $(PUBLIC_FLAGS) $< $(filter %.o,$^) -L$(BUILD) -lndarray $(DEMO_LIBS) -lm -Wl,-rpath,'$$ORIGIN/..' -o $@

$(BUILD)/bench/%.o: bench/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) $(PUBLIC_FLAGS)

$(BUILD)/bench/suite/run: $(SUITE_OBJECTS) $(BUILD)/libndarray.so
	$(LINK) $(SUITE_OBJECTS) -L$(BUILD) -lndarray -Wl,-rpath,'$$ORIGIN/../..' -o $@

# Only the library's lines are counted, and only its speed matters.
$(BUILD)/tests/%.o: tests/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(filter-out --coverage,$(COMPILE)) $(LIBRARY_FLAGS) -Itests -O1 $$(pkg-config --cflags check)

$(BUILD)/interface.txt: $(wildcard include/*.h include/*/*.h include/*/*/*.h) scripts/interface.sh | $(AFTER_DEPS)
	@mkdir -p $(@D)
	CC='$(CC)' scripts/interface.sh > $@

$(BUILD)/public_functions.c: $(BUILD)/interface.txt tests/calls/generate.awk
	awk -f tests/calls/generate.awk $< > $@

$(BUILD)/public_functions.o: $(BUILD)/public_functions.c
	$(COMPILE) $(LIBRARY_FLAGS) -Itests -O0

# The linker sends the calls of a function to __wrap_FUNCTION, wherever these objects define that.
WRAPS = $$(nm --defined-only $(1) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')

# Tests link the objects themselves, so that they can reach the internal layers too.
$(BUILD)/tests/run: $(TEST_OBJECTS) $(OBJECTS) $(DATA_OBJECTS)
	$(LINK) $(call WRAPS,$(TEST_OBJECTS)) $^ $(LIBS) $(DATA_LIBS) $$(pkg-config --libs check) -o $@

CMAKEDIR := $(LIBDIR)/cmake/ndarray
FILL_IN = sed -e 's|@PREFIX@|$(abspath $(PREFIX))|' -e 's|@LIBDIR@|$(abspath $(LIBDIR))|' \
              -e 's|@INCLUDEDIR@|$(abspath $(INCLUDEDIR))|' -e 's|@VERSION@|$(VERSION)|' \
              -e 's|@MPI@|$(MPI)|' -e 's|@SONAME@|$(SONAME)|' -e 's|@LIBS@|$(LIBS)|' -e 's|@DATA_LIBS@|$(DATA_LIBS)|' \
              -e "s|@INCLUDEDIR_FROM_LIBDIR@|$$(realpath -m --relative-to='$(DESTDIR)$(LIBDIR)' '$(DESTDIR)$(INCLUDEDIR)')|"

define install_library
install -m 644 $(BUILD)/$(1).a '$(DESTDIR)$(LIBDIR)'
install -m 755 $(BUILD)/$(1).so.$(VERSION) '$(DESTDIR)$(LIBDIR)'
ln -sf $(1).so.$(VERSION) '$(DESTDIR)$(LIBDIR)/$(1).so.0'
ln -sf $(1).so.0 '$(DESTDIR)$(LIBDIR)/$(1).so'
endef

install-mpi: $(MPI_LIBRARIES)
	install -d '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/pkgconfig'
	install -m 644 include/ndarray_mpi.h '$(DESTDIR)$(INCLUDEDIR)'
	$(call install_library,libndarray-mpi)
	$(FILL_IN) mpi/ndarray-mpi.pc.in > '$(DESTDIR)$(LIBDIR)/pkgconfig/ndarray-mpi.pc'

install: $(LIBRARIES) $(PROGRAMS) $(if $(MPI),install-mpi) ## install under PREFIX (and DESTDIR)
	install -d '$(DESTDIR)$(INCLUDEDIR)/ndarray/ops' '$(DESTDIR)$(LIBDIR)/pkgconfig' '$(DESTDIR)$(BINDIR)' \
	    '$(DESTDIR)$(CMAKEDIR)'
	install -m 755 $(PROGRAMS) '$(DESTDIR)$(BINDIR)'
	install -m 644 include/ndarray.h include/ndarray_data.h '$(DESTDIR)$(INCLUDEDIR)'
	install -m 644 include/ndarray/*.h '$(DESTDIR)$(INCLUDEDIR)/ndarray'
	install -m 644 include/ndarray/ops/*.h '$(DESTDIR)$(INCLUDEDIR)/ndarray/ops'
	$(call install_library,libndarray)
	$(call install_library,libndarray-data)
	$(FILL_IN) data/ndarray-data.pc.in > '$(DESTDIR)$(LIBDIR)/pkgconfig/ndarray-data.pc'
	$(FILL_IN) ndarray.pc.in > '$(DESTDIR)$(LIBDIR)/pkgconfig/ndarray.pc'
	$(FILL_IN) cmake/ndarrayConfig.cmake.in > '$(DESTDIR)$(CMAKEDIR)/ndarrayConfig.cmake'
	$(FILL_IN) cmake/ndarrayConfigVersion.cmake.in > '$(DESTDIR)$(CMAKEDIR)/ndarrayConfigVersion.cmake'
	@if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then $(LDCONFIG) || true; fi

uninstall: ## remove what install put there
	rm -rf '$(DESTDIR)$(INCLUDEDIR)/ndarray' '$(DESTDIR)$(INCLUDEDIR)/ndarray.h' '$(DESTDIR)$(CMAKEDIR)'
	rm -f '$(DESTDIR)$(LIBDIR)'/libndarray.* '$(DESTDIR)$(LIBDIR)/pkgconfig/ndarray.pc'
	rm -f '$(DESTDIR)$(LIBDIR)'/libndarray-mpi.* '$(DESTDIR)$(LIBDIR)/pkgconfig/ndarray-mpi.pc'
	rm -f '$(DESTDIR)$(LIBDIR)'/libndarray-data.* '$(DESTDIR)$(LIBDIR)/pkgconfig/ndarray-data.pc'
	rm -f '$(DESTDIR)$(INCLUDEDIR)/ndarray_data.h' '$(DESTDIR)$(INCLUDEDIR)/ndarray_mpi.h'
	rm -f '$(DESTDIR)$(BINDIR)/ndrepl' '$(DESTDIR)$(BINDIR)/ndinfo' '$(DESTDIR)$(BINDIR)/ndmodel'

DIST := libndarray-$(VERSION)
DIST_FILES := .ci .clang-format .clang-tidy .gitignore CHANGELOG.md CONTRIBUTING.md Makefile README.md bench checks.mk \
              cmake data demos docs include mpi ndarray.pc.in pyproject.toml python scripts setup.py src tests tools

dist: ## pack the source into BUILD/libndarray-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/$(DIST).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
	    --exclude=__pycache__ --transform 's|^|$(DIST)/|' $(DIST_FILES)

bundle: $(BUILD)/ndinfo $(BUILD)/tests/run $(BUILD)/bench/suite/run ## pack BUILD/bundle, which checks and times a GPU on another machine
	scripts/bundle/pack.sh $(BUILD) $(BUILD)/bundle

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/  \1|\2/p' Makefile checks.mk | awk -F'|' '{printf "%-20s %s\n", $$1, $$2}'

include checks.mk
-include $(OBJECTS:.o=.d) $(DEMOS:=.d) $(DEMO_OBJECTS:.o=.d) $(REPL_OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d) \
         $(wildcard $(BUILD)/tests/fuzz/*.d $(BUILD)/tests/targets/*.d) $(SUITE_OBJECTS:.o=.d) $(NDINFO_OBJECTS:.o=.d) $(PRETRAINED_OBJECTS:.o=.d) $(MPI_OBJECTS:.o=.d) \
         $(DATA_OBJECTS:.o=.d) $(PYTHON_OBJECTS:.o=.d) $(BUILD)/tools/ndmodel.d
