// Who asks, and where: from the AWS_* variables and the shared credentials file.
#pragma once

#include "heapfile/io/file_system.h"

namespace walkit {

struct S3Settings {
    std::string access_key;
    std::string secret_key;
    std::string session_token;
    std::string region;
    std::string endpoint;  ///< Empty for Amazon's own.
    std::string ca_bundle;
    unsigned attempts = 7;

    /// Throws Error if there are no credentials. No message holds one.
    static S3Settings read(FileSystem& local);

    /// With no slash at its end.
    std::string bucket_url(std::string_view bucket) const;
};

}  // namespace walkit
