# With cutec on PATH: make && out/saxpy_simulated
ARCHS = sm_80,sm_90a
CUTEC_INCLUDE := $(shell cutec --include-dir)
CUDA_INCLUDE := $(shell cutec --cuda-include-dir)

all: out/saxpy out/saxpy_simulated

out/%.h: %.cute out/%.stamp Makefile
	cutec $< --arch $(ARCHS) -o out --depfile out/$*.d --lookups out/$*.lookups

# It changes with the compiler, and when a new file would be read.
out/%.stamp: always
	@cutec stamp $@ out/$*.lookups

out/saxpy.o: saxpy.cpp out/saxpy.h
	$(CXX) -std=c++17 $(CXXFLAGS) -I out -I "$(CUTEC_INCLUDE)" -I "$(CUDA_INCLUDE)" -c $< -o $@

out/saxpy: out/saxpy.o
	$(CXX) $< -o $@ -ldl -pthread

out/saxpy_simulated: out/saxpy.o
	$(CXX) $< -o $@ -ldl -L "$(CUTEC_INCLUDE)/../lib" -lcutec_simulator

-include $(wildcard out/*.d)

.PHONY: all always
.PRECIOUS: out/%.stamp
