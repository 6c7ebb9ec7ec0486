TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
DEBUG := $(TARGET_DIR)/debug
RELEASE := $(TARGET_DIR)/release
PROFILE := release
# These reach the scripts through the environment, so they may hold any character.
export BUILD := $(TARGET_DIR)/$(patsubst dev,debug,$(PROFILE))
export PREFIX ?= /usr/local
PIGLIT_DIR ?= $(firstword $(wildcard /usr/lib/*/piglit))
export SWIFTSHADER ?= /usr/lib/chromium/vk_swiftshader_icd.json
LINTERS := $(TARGET_DIR)/linters
PYTHON_SOURCES := --config pyproject.toml . ../examples/bench/programs ../examples/python ../scripts/check_links.py
TOOLS := $(or $(CLINKER_TOOLS_DIR),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/clinker-tools)
AARCH64 := aarch64-unknown-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER ?= aarch64-linux-gnu-gcc
# Set for the tests alone: in cargo's own environment, it would rebuild the built-in library.
WITH_CLANG_19 := --config 'target."cfg(unix)".runner = "env -u CLINKER_CLANG CLINKER_LLVM_SPIRV=llvm-spirv-19"'

.PHONY: help build install uninstall deb run test checks drivers lint
.PHONY: build-aarch64

help:
	@echo "make install    build Clinker, and install it under PREFIX, now $$PREFIX"
	@echo "make uninstall  remove it from there"
	@echo "make deb        build a Debian package, in target/"
	@echo "make build      only build the library and the clinker command"
	@echo "make build-aarch64  cross-build them for 64-bit Arm"
	@echo "make run        build Clinker and run a kernel on the best device"
	@echo "make test       run the tests"
	@echo "make drivers    compile the test kernels on other vendors' drivers; DRIVERS= chooses some"
	@echo "make lint       check formatting and links, and run clippy, ruff and mypy"
	@echo "Each first installs the tools that it needs."

build:
	@scripts/install-packages build
	cargo build --locked --profile $(PROFILE) --package clinker-opencl --package clinker-cli

# Under sudo there is seldom a cargo, and then what `make build` made is installed.
install: $(if $(shell command -v cargo || test -x "$(BUILD)/clinker" || echo unbuilt),build)
	@scripts/install

uninstall:
	@scripts/install --remove

build-aarch64:
	@scripts/install-packages build
	@scripts/install-packages aarch64
	cargo build --locked --profile $(PROFILE) --target $(AARCH64) --package clinker-opencl --package clinker-cli

deb: build
	@scripts/install-packages deb
	@scripts/make-deb "$(TARGET_DIR)"

run:
	@scripts/install-packages run
	cargo build --release --package clinker-opencl --package clinker-examples --lib --bin hello
	@scripts/with-tools run "$(RELEASE)/libOpenCL.so" "$(RELEASE)/hello"

test:
	@scripts/install-packages test
	cargo build --workspace --all-targets
	@scripts/with-tools test "$(DEBUG)/libOpenCL.so" $(MAKE) --no-print-directory checks

# What `test` runs once everything is built and the tools are in the environment.
checks: export CLINKER_TEST_LIBRARY := $(DEBUG)/libOpenCL.so
checks: export CLINKER_CACHE_DIR := $(TARGET_DIR)/test-cache
checks: export BUILD := $(DEBUG)
checks:
	rm -rf "$(CLINKER_CACHE_DIR)"
	cargo test --workspace --no-fail-fast
	cargo test --workspace --test e2e $(WITH_CLANG_19) -- files::kernels programs::
	CLINKER_MASK=narrow,layout,extras cargo test --workspace --test e2e -- files::kernels
	VK_DRIVER_FILES="$(SWIFTSHADER)" cargo test --workspace --test e2e -- files::kernels shared_memory::a_kernel
	CLINKER_MASK=int64 CLINKER_TEST_FILES="$(CURDIR)/tests/kernels/longs" cargo test --workspace --test e2e -- files::kernels
	CLINKER_SPECIALIZE=eager CLINKER_MASK=units cargo test --workspace --test e2e -- files::kernels
	for files in control groups; do \
	  CLINKER_INLINE_LIMIT=0 CLINKER_TEST_FILES="$(CURDIR)/tests/kernels/$$files" cargo test --workspace --test e2e -- files::kernels || exit; \
	done
	CLINKER_TEST_FILES="$(CURDIR)/tests/kernels/memory" "$(DEBUG)/clinker" run --check -- cargo test --workspace --test e2e -- files::kernels
	__EGL_VENDOR_LIBRARY_FILENAMES="$(CLINKER_TEST_EGL_VENDOR)" cargo test --workspace --test e2e -- gl_sharing::egl_ gl_sharing::copies_
	"$(DEBUG)/clinker-drivers" --quick
	tests/install.sh
	tests/mpi.sh
	"$(DEBUG)/hello"
	"$(DEBUG)/typed-scalars"
	"$(DEBUG)/spec-constants"
	"$(DEBUG)/extensions"
	"$(DEBUG)/tensor-cores"
	"$(DEBUG)/replay"
	"$(DEBUG)/with-vulkan"
	"$(DEBUG)/life-gl" "$(CLINKER_TEST_LIBRARY)" "$(TARGET_DIR)/life-gl.png"
	"$(DEBUG)/life" "$(CLINKER_TEST_LIBRARY)" "$(TARGET_DIR)/life.png"
	"$(DEBUG)/clinker-conformance" piglit "$(PIGLIT_DIR)" --subset smoke --out "$(TARGET_DIR)/conformance/piglit-smoke"
	python3 -m unittest discover --start-directory conformance/applications
	python3 conformance/applications --quick --library "$(CLINKER_TEST_LIBRARY)" pyopencl clblast
	"$(DEBUG)/clinker" verify --output "$(TARGET_DIR)/clinker-verify.txt"
	VK_DRIVER_FILES="$(SWIFTSHADER)" "$(DEBUG)/clinker" verify --output "$(TARGET_DIR)/clinker-verify.txt" basics/ accuracy/ memory/1
	"$(DEBUG)/clinker-differential" --seed 1000000 --count 60 --shrink 20 --out "$(TARGET_DIR)/differential"
	VK_DRIVER_FILES="$(SWIFTSHADER)" "$(DEBUG)/clinker-differential" --seed 1000060 --count 20 --shrink 20 --out "$(TARGET_DIR)/differential"
	CLINKER_INLINE_LIMIT=0 "$(DEBUG)/clinker-differential" --seed 2000000 --count 24 --shrink 0 --out "$(TARGET_DIR)/differential"
	"$(DEBUG)/clinker-bench" --small --time 0 --python "$(TOOLS)/pyopencl/bin/python"

# Mali's and the Raspberry Pi's drivers take part if Rust has the standard library for them.
HAS_AARCH64 = $(wildcard $(shell rustc --print target-libdir --target $(AARCH64) $(CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS)))
drivers:
	@scripts/install-packages drivers
	cargo build --workspace
	$(if $(HAS_AARCH64),scripts/install-packages aarch64 && cargo build --workspace --target $(AARCH64), \
	  @echo "PanVK and V3DV are left out. They need: rustup target add $(AARCH64)")
	@scripts/with-tools test "$(DEBUG)/libOpenCL.so" "$(DEBUG)/clinker-drivers" $(DRIVERS) \
	  $(if $(HAS_AARCH64),--aarch64 "$(TARGET_DIR)/$(AARCH64)/debug")

lint:
	@scripts/install-packages run
	cargo fmt --all --check
	python3 -m doctest scripts/check_links.py
	scripts/check_links.py *.md docs/*.md
	cargo clippy --workspace --all-targets -- -D warnings
	@scripts/install-wheels "$(LINTERS)" ruff==0.17.8 mypy==2.5.0
	cd conformance && "$(LINTERS)/bin/ruff" format --check $(PYTHON_SOURCES)
	cd conformance && "$(LINTERS)/bin/ruff" check $(PYTHON_SOURCES) && "$(LINTERS)/bin/mypy"
