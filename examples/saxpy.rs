// Calls saxpy from a module that is built into the program. It needs no crate.
//   cutec saxpy.cute --emit module
//   rustc --edition 2021 saxpy.rs -L PREFIX/lib -l cutec_module -l cuda
// With `-C link-args="-lcutec_simulator -lstdc++ -lm -lc"` for `-l cuda`, it needs no GPU.
use std::ffi::{c_char, c_int, c_void, CStr};
use std::ptr::{null, null_mut};

// From <cutec/module.h>.
const REAL: c_int = 2;
const TENSOR: c_int = 4;
const FLOAT32: c_int = 11;

#[repr(C)]
struct Value {
    kind: c_int,
    dtype: c_int,
    integer: i64,
    real: f64,
    name: *const c_char,
    data: *mut c_void,
    rank: usize,
    shape: *const i64,
    strides: *const i64,
}

const NONE: Value = unsafe { std::mem::zeroed() };

type Handle = *mut c_void;

extern "C" {
    fn cutec_last_error() -> *const c_char;
    fn cutec_module_load(bytes: *const u8, size: usize, module: &mut Handle) -> c_int;
    fn cutec_module_find(module: Handle, name: *const c_char, function: &mut Handle) -> c_int;
    fn cutec_module_close(module: Handle);
    fn cutec_call(
        function: Handle,
        arguments: *const Value,
        count: usize,
        stream: Handle,
        results: *mut Value,
    ) -> c_int;

    fn cuInit(flags: u32) -> c_int;
    fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int) -> c_int;
    fn cuCtxSetCurrent(context: Handle) -> c_int;
    fn cuMemAlloc_v2(address: &mut Handle, size: usize) -> c_int;
    fn cuMemcpyHtoD_v2(to: Handle, from: *const f32, size: usize) -> c_int;
    fn cuMemcpyDtoH_v2(to: *mut f32, from: Handle, size: usize) -> c_int;
}

fn cutec(status: c_int) -> Result<(), String> {
    let message = || unsafe { CStr::from_ptr(cutec_last_error()) }.to_string_lossy().into_owned();
    if status == 0 { Ok(()) } else { Err(message()) }
}

fn cuda(result: c_int) -> Result<(), String> {
    if result == 0 { Ok(()) } else { Err(format!("CUDA error {result}")) }
}

fn main() -> Result<(), String> {
    let bytes = include_bytes!("saxpy.module");
    let mut values = [1f32, 2., 3., 4.];
    let (shape, size) = ([values.len() as i64], size_of_val(&values));
    let [mut context, mut x, mut y, mut module, mut saxpy]: [Handle; 5] = [null_mut(); 5];
    unsafe {
        cuda(cuInit(0))?;
        cuda(cuDevicePrimaryCtxRetain(&mut context, 0))?;
        cuda(cuCtxSetCurrent(context))?;
        for address in [&mut x, &mut y] {
            cuda(cuMemAlloc_v2(address, size))?;
            cuda(cuMemcpyHtoD_v2(*address, values.as_ptr(), size))?;
        }

        let tensor = |data| Value {
            kind: TENSOR,
            dtype: FLOAT32,
            data,
            rank: 1,
            shape: shape.as_ptr(),
            strides: null(),
            ..NONE
        };
        let arguments = [Value { kind: REAL, real: 2., ..NONE }, tensor(x), tensor(y)];
        cutec(cutec_module_load(bytes.as_ptr(), bytes.len(), &mut module))?;
        cutec(cutec_module_find(module, c"saxpy".as_ptr(), &mut saxpy))?;
        cutec(cutec_call(saxpy, arguments.as_ptr(), arguments.len(), null_mut(), null_mut()))?;

        cuda(cuMemcpyDtoH_v2(values.as_mut_ptr(), y, size))?;
        cutec_module_close(module);
    }
    println!("{values:?}");
    Ok(())
}
