"""Rules for Bazel. Every file that a compile reads is declared, so it can run on a build farm."""

load("@rules_cc//cc:defs.bzl", "cc_library")

_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["bin/cutec"])

filegroup(name = "data", srcs = glob(["share/**"]))

cc_library(
    name = "runtime",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = ["-ldl", "-pthread"],
)

cc_library(
    name = "simulator",
    srcs = ["lib/cutec_simulator.o", "lib/libcutec_sim.a"],
    linkstatic = True,
    alwayslink = True,
    deps = [":runtime"],
)
"""

def _ask(context, option):
    result = context.execute(["cutec", option])
    if result.return_code:
        fail("`cutec %s` failed; is cutec on PATH?\n%s" % (option, result.stderr))
    return context.path(result.stdout.strip())

def _installation(context):
    prefix = _ask(context, "--include-dir").dirname
    cuda_include = _ask(context, "--cuda-include-dir")
    toolkit = cuda_include.dirname
    if toolkit.dirname.basename == "targets":
        toolkit = toolkit.dirname.dirname
    for part in [
        "bin/cutec",
        "include/cutec",
        "lib/cutec_simulator.o",
        "lib/libcutec_sim.a",
        "share/cutec/stdlib",
        "share/cutec/stdlib.trees",
    ]:
        context.symlink("%s/%s" % (prefix, part), part)
    for part in ["bin/ptxas", "nvvm/libdevice"]:
        context.symlink("%s/%s" % (toolkit, part), "share/cutec/cuda/" + part)
    context.symlink(cuda_include.get_child("cuda.h"), "include/cuda.h")
    context.file("BUILD.bazel", _BUILD)

cutec_installation = repository_rule(
    doc = "The cutec that is on PATH, with the parts of a CUDA toolkit that it needs.",
    implementation = _installation,
    environ = ["PATH", "CUDA_HOME", "VIRTUAL_ENV"],
    local = True,
)

def cutec_library(name, src, archs, imports = [], options = [], **keywords):
    """A C++ library with the header of one file's exports.

    Args:
      name: The library's.
      src: The `.cute` file.
      archs: Targets such as "sm_90a".
      imports: Every file that it imports, and its `cutec.toml` and `.tuned` file if it has them.
      options: Any other options of cutec's, as the shell reads them.
      **keywords: For `cc_library`.
    """
    folder = name + ".cutec"
    header = "%s/%s.h" % (folder, src.rpartition("/")[2].rpartition(".")[0])
    compiler = "$(execpath @cutec//:bin/cutec)"
    native.genrule(
        name = name + "_header",
        srcs = [src] + imports,
        outs = [header],
        tools = ["@cutec//:bin/cutec", "@cutec//:data"],
        cmd = " ".join([
            "%s $(execpath %s) --arch %s -o $(@D)" % (compiler, src, ",".join(archs)),
            "--cuda $$(dirname %s)/../share/cutec/cuda" % compiler,
        ] + options),
    )
    cc_library(
        name = name,
        hdrs = [header],
        includes = [folder],
        deps = ["@cutec//:runtime"],
        **keywords
    )
