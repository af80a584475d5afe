//! Reading `datetime.timedelta` objects. The limited API has no accessors for them, and their
//! attributes allocate an int each.
#![allow(unsafe_code)]

use std::ffi::CStr;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;

/// The name of each field, and the microseconds in its unit.
const FIELDS: [(&CStr, i64); 3] =
    [(c"days", 86_400_000_000), (c"seconds", 1_000_000), (c"microseconds", 1)];

/// Reads the fields at the offsets that the type's member table declares.
pub struct TimedeltaReader<'py> {
    class: Bound<'py, PyType>,
    offsets: [isize; 3],
}

impl<'py> TimedeltaReader<'py> {
    /// Returns `None` unless `class` declares each field as a read-only C int.
    pub fn new(class: Bound<'py, PyType>) -> Option<Self> {
        let mut offsets = [None; 3];
        // SAFETY: the slot is null, or an array that lives as long as the type. Its last member has
        // no name, and the other names are C strings.
        unsafe {
            let mut member: *const ffi::PyMemberDef =
                ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_tp_members).cast();
            while let Some(definition) = member.as_ref().filter(|member| !member.name.is_null()) {
                let name = CStr::from_ptr(definition.name);
                if let Some(field) = FIELDS.iter().position(|field| field.0 == name)
                    && (definition.type_code, definition.flags) == (ffi::Py_T_INT, ffi::Py_READONLY)
                {
                    offsets[field] = Some(definition.offset);
                }
                member = member.add(1);
            }
        }
        Some(Self { class, offsets: [offsets[0]?, offsets[1]?, offsets[2]?] })
    }

    /// Returns the length of `duration`, which wraps around beyond 292,000 years.
    #[inline]
    pub fn read_microseconds(&self, duration: &Bound<PyAny>) -> PyResult<i64> {
        if !duration.is_exact_instance(&self.class) {
            return Err(PyTypeError::new_err(format!(
                "duration must be a timedelta, but is {duration:?}."
            )));
        }
        Ok(self.offsets.iter().zip(FIELDS).fold(0, |total, (&offset, (_, unit))| {
            // SAFETY: an object of this type has an immutable C int at this offset.
            let count = unsafe { duration.as_ptr().byte_offset(offset).cast::<i32>().read() };
            total.wrapping_add(unit.wrapping_mul(count.into()))
        }))
    }
}
