// A C++ test program that uses the device from static objects: `program_cpp LAUNCHES [return|exit|throw]`.
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

extern "C" {
int aclrtSetDevice(const char *unused);
int aclrtResetDevice(const char *unused);
int aclrtMalloc(const char *unused);
int aclrtFree(const char *unused);
int aclrtLaunchKernel(const char *name);
int aclrtSynchronizeStream(const char *unused);
}

struct Device {
    Device() { aclrtSetDevice(nullptr); }
    ~Device() {
        aclrtResetDevice(nullptr);
        std::cout << "device reset\n";
    }
};

struct Workspace {
    Workspace() { aclrtMalloc(nullptr); }
    ~Workspace() {
        aclrtFree(nullptr);
        std::cout << "workspace freed\n";
    }
};

static Device device;

int main(int argc, char **argv) {
    static Workspace workspace;
    const std::string ending = argc > 2 ? argv[2] : "return";
    for (int n = 0; n < std::atoi(argv[1]); n++) aclrtLaunchKernel("add");
    aclrtSynchronizeStream(nullptr);
    if (ending == "exit") std::exit(0);
    if (ending == "throw") throw std::runtime_error("wrong result");
}
