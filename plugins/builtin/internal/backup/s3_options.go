package backup

import (
	"cmp"
	"slices"
	"strings"

	"opensearch-charm/plugins"
)

const (
	encryptAES = "AES256"
	encryptKMS = "aws:kms"
)

// storageClasses leaves out the archives, from which OpenSearch could not read its own records.
var storageClasses = []string{"standard", "standard_ia", "onezone_ia", "intelligent_tiering", "glacier_ir", "reduced_redundancy"}

var _ tunable = s3Driver{}

func (s3Driver) options() []plugins.Option {
	return []plugins.Option{
		{Name: "s3_encryption", Type: plugins.StringOption, Description: "The encryption to ask S3 for: AES256, aws:kms or bucket_default."},
		{Name: "s3_kms_key_id", Type: plugins.StringOption, Description: "The ID, alias or ARN of the key for aws:kms."},
		{Name: "s3_storage_class", Type: plugins.StringOption, Description: "The class of new objects, in place of the provider's."},
	}
}

func (s3Driver) mistakes(in plugins.Input) []string {
	_, mistakes := readS3Options(in)
	return mistakes
}

// s3Options has each option in one spelling. Those left out are empty.
type s3Options struct {
	encryption, kmsKey, storageClass string
}

func readS3Options(in plugins.Input) (o s3Options, mistakes []string) {
	o = s3Options{kmsKey: option(in, "s3_kms_key_id"), storageClass: strings.ReplaceAll(strings.ToLower(option(in, "s3_storage_class")), "-", "_")}
	encryption := strings.ToLower(option(in, "s3_encryption"))
	if o.kmsKey != "" {
		encryption = cmp.Or(encryption, encryptKMS)
	}
	switch encryption {
	case "", "bucket_default":
	case "aes256", "aes-256", "sse-s3":
		o.encryption = encryptAES
	case encryptKMS, "kms", "sse-kms":
		o.encryption = encryptKMS
	default:
		mistakes = append(mistakes, "backup.s3_encryption must be AES256, aws:kms or bucket_default")
	}
	switch kms := o.encryption == encryptKMS; {
	case kms && !in.Within(">=3.1"):
		mistakes = append(mistakes, "backups with aws:kms need OpenSearch 3.1: make KMS the bucket's default instead")
	case kms && o.kmsKey == "":
		mistakes = append(mistakes, "aws:kms needs backup.s3_kms_key_id, such as alias/aws/s3")
	case !kms && o.kmsKey != "":
		mistakes = append(mistakes, "backup.s3_kms_key_id needs s3_encryption aws:kms")
	}
	if o.storageClass != "" && !slices.Contains(storageClasses, o.storageClass) {
		mistakes = append(mistakes, "backup.s3_storage_class must be one of "+strings.Join(storageClasses, ", "))
	}
	return o, mistakes
}
