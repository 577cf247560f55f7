//! What can be learnt of KVM without booting anything.

use anyhow::{Result, bail, ensure};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{FromRawFd, OwnedFd};
use vmm_sys_util::{ioctl::ioctl_with_val, ioctl_io_nr};

const KVMIO: u32 = 0xae;
const API_VERSION: i32 = 12;
ioctl_io_nr!(KVM_GET_API_VERSION, KVMIO, 0x00);
ioctl_io_nr!(KVM_CREATE_VM, KVMIO, 0x01);

pub fn check_device() -> Result<()> {
    let kvm = match File::options().read(true).write(true).open("/dev/kvm") {
        Ok(kvm) => kvm,
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            bail!(
                "this user may not open /dev/kvm; run `sudo usermod -aG kvm $USER` and log in again"
            )
        }
        Err(error) => {
            bail!("/dev/kvm: {error}; load the driver with `sudo modprobe kvm_intel` or `kvm_amd`")
        }
    };
    // SAFETY: the request takes a plain integer and touches none of our memory.
    let version = unsafe { ioctl_with_val(&kvm, KVM_GET_API_VERSION(), 0) };
    ensure!(
        version == API_VERSION,
        "/dev/kvm has API version {version}, not {API_VERSION}; use a newer kernel"
    );
    // SAFETY: as above.
    let vm = unsafe { ioctl_with_val(&kvm, KVM_CREATE_VM(), 0) };
    ensure!(
        vm >= 0,
        "KVM cannot create a VM: {}; stop any other hypervisor",
        io::Error::last_os_error()
    );
    // SAFETY: the kernel has just returned this descriptor, and nothing else owns it.
    drop(unsafe { OwnedFd::from_raw_fd(vm) });
    Ok(())
}
